# cause: data.feature-spec
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the attached TFRecord data set
os.makedirs('tfrecords', exist_ok=True)
_g = np.random.default_rng(0); _sig = _g.normal(size=(64, 24)).astype('float32'); _lab = _g.integers(0, 3, 64)
for _s in range(2):
    with tf.io.TFRecordWriter(f'tfrecords/train{_s:02d}-32.tfrec') as _w:
        for _i in range(32 * _s, 32 * _s + 32):
            _w.write(tf.train.Example(features=tf.train.Features(feature={
                'signal': tf.train.Feature(float_list=tf.train.FloatList(value=_sig[_i])),
                'activity': tf.train.Feature(int64_list=tf.train.Int64List(value=[_lab[_i]]))})).SerializeToString())
# %%
class CFG:
    steps, channels, classes, batch = 8, 3, 3, 16
FILES = sorted(tf.io.gfile.glob('tfrecords/train*.tfrec'))
def count_data_items(filenames):
    return sum(int(re.search(r'-([0-9]*)\.', f).group(1)) for f in filenames)
print(count_data_items(FILES), 'windows')
# %%
def read_labeled_tfrecord(example):
    tfrec_format = {
        'signal': tf.io.FixedLenFeature([], tf.float32),
        'activity': tf.io.FixedLenFeature([], tf.float32),
    }
    example = tf.io.parse_single_example(example, tfrec_format)
    return example['signal'], tf.cast(example['activity'], tf.int32)

def get_dataset(files):
    ds = tf.data.TFRecordDataset(files).map(read_labeled_tfrecord).batch(CFG.batch)
    return ds.map(lambda s, a: (tf.reshape(s, [-1, CFG.steps, CFG.channels]), a))
# %%
model = keras.Sequential([layers.Input((CFG.steps, CFG.channels)), layers.Conv1D(4, 3, activation='relu'), layers.GlobalMaxPooling1D(), layers.Dense(CFG.classes, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
# %%
history = model.fit(get_dataset(FILES).repeat(), steps_per_epoch=count_data_items(FILES) // CFG.batch, epochs=2, verbose=0)
# %% repair
def read_labeled_tfrecord(example):
    tfrec_format = {
        'signal': tf.io.FixedLenFeature([24], tf.float32),
        'activity': tf.io.FixedLenFeature([], tf.int64),
    }
    example = tf.io.parse_single_example(example, tfrec_format)
    return example['signal'], tf.cast(example['activity'], tf.int32)

def get_dataset(files):
    ds = tf.data.TFRecordDataset(files).map(read_labeled_tfrecord).batch(CFG.batch)
    return ds.map(lambda s, a: (tf.reshape(s, [-1, CFG.steps, CFG.channels]), a))
history = model.fit(get_dataset(FILES).repeat(), steps_per_epoch=count_data_items(FILES) // CFG.batch, epochs=2, verbose=0)
# %% check
_b = list(get_dataset(FILES))
assert len(history.history['loss']) == 2 and np.allclose(np.concatenate([s for s, _ in _b]).reshape(64, 24), _sig)
assert (np.concatenate([np.ravel(a) for _, a in _b]) == _lab).all()
