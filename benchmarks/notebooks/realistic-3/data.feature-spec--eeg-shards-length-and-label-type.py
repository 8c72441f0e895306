# cause: data.feature-spec
# mentions: signal
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(18)
os.makedirs('shards')
_sig = _r.normal(size=(32, 48)).astype('float32')
for _s in range(2):
    with tf.io.TFRecordWriter(f'shards/eeg_{_s}.tfrec') as _w:
        for _i in range(_s * 16, _s * 16 + 16):
            _w.write(tf.train.Example(features=tf.train.Features(feature={
                'signal': tf.train.Feature(float_list=tf.train.FloatList(value=_sig[_i])),
                'seizure': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i % 2]))})).SerializeToString())
# %%
class CFG:
    steps, channels, batch = 16, 3, 8
FEATURES = {'signal': tf.io.FixedLenFeature([], tf.float32), 'seizure': tf.io.FixedLenFeature([], tf.float32)}
# %%
def parse(raw):
    ex = tf.io.parse_single_example(raw, FEATURES)
    return ex['signal'], ex['seizure']
def get_ds(files):
    return tf.data.TFRecordDataset(files).map(parse).batch(CFG.batch).map(lambda x, y: (tf.reshape(x, [-1, CFG.steps, CFG.channels]), y))
shards = sorted(glob.glob('shards/*.tfrec'))
train_ds, valid_ds = get_ds(shards[:1]), get_ds(shards[1:])
# %%
model = keras.Sequential([layers.Input((CFG.steps, CFG.channels)), layers.SeparableConv1D(4, 3), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
FEATURES = {'signal': tf.io.FixedLenFeature([48], tf.float32), 'seizure': tf.io.FixedLenFeature([], tf.int64)}
def parse(raw):
    ex = tf.io.parse_single_example(raw, FEATURES)
    return ex['signal'], ex['seizure']
def get_ds(files):
    return tf.data.TFRecordDataset(files).map(parse).batch(CFG.batch).map(lambda x, y: (tf.reshape(x, [-1, CFG.steps, CFG.channels]), y))
shards = sorted(glob.glob('shards/*.tfrec'))
train_ds, valid_ds = get_ds(shards[:1]), get_ds(shards[1:])
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
_x, _y = next(iter(valid_ds))
assert len(history.history['val_loss']) == 2 and np.allclose(_x, _sig[16:24].reshape(8, 16, 3)) and list(np.ravel(_y)) == [0, 1] * 4
