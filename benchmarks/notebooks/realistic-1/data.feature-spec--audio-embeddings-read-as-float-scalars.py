# cause: data.feature-spec
# mentions: embedding
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
# stands in for the attached TFRecords
_r = np.random.default_rng(4); os.makedirs('tfrec', exist_ok=True); _all = {}
for _f in ['train00', 'train01', 'valid00']:
    with tf.io.TFRecordWriter(f'tfrec/{_f}.tfrec') as _w:
        for _i in range(32):
            _e = _r.normal(size=12).astype('float32'); _e[_i % 3] += 4; _all.setdefault(_f, []).append(_e)
            _w.write(tf.train.Example(features=tf.train.Features(feature={
                'clip_id': tf.train.Feature(bytes_list=tf.train.BytesList(value=[f'{_f}_{_i}'.encode()])),
                'embedding': tf.train.Feature(float_list=tf.train.FloatList(value=_e)),
                'species_id': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i % 3]))})).SerializeToString())
# %%
class CFG:
    emb_dim = 12
    n_species = 3
    batch_size = 16
    epochs = 3
TRAIN_FILES = sorted(tf.io.gfile.glob('tfrec/train*.tfrec'))
VALID_FILES = sorted(tf.io.gfile.glob('tfrec/valid*.tfrec'))
# %%
def read_tfrecord(example):
    fmt = {
        'clip_id': tf.io.FixedLenFeature([], tf.string),
        'embedding': tf.io.FixedLenFeature([], tf.float32),
        'species_id': tf.io.FixedLenFeature([], tf.float32),
    }
    ex = tf.io.parse_single_example(example, fmt)
    return ex['embedding'], tf.cast(ex['species_id'], tf.int32)

def load_dataset(files):
    return tf.data.TFRecordDataset(files).map(read_tfrecord, num_parallel_calls=AUTO).batch(CFG.batch_size)
# %%
model = keras.Sequential([L.Input((CFG.emb_dim,)), L.Dense(CFG.n_species, activation='softmax')])
model.compile(keras.optimizers.Adam(0.1), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds, valid_ds = load_dataset(TRAIN_FILES), load_dataset(VALID_FILES)
for emb, label in train_ds.take(1):
    print(emb.shape, label.numpy())
history = model.fit(train_ds, validation_data=valid_ds, epochs=CFG.epochs, verbose=0)
# %% repair
def read_tfrecord(example):
    fmt = {
        'clip_id': tf.io.FixedLenFeature([], tf.string),
        'embedding': tf.io.FixedLenFeature([CFG.emb_dim], tf.float32),
        'species_id': tf.io.FixedLenFeature([], tf.int64),
    }
    ex = tf.io.parse_single_example(example, fmt)
    return ex['embedding'], tf.cast(ex['species_id'], tf.int32)

def load_dataset(files):
    return tf.data.TFRecordDataset(files).map(read_tfrecord, num_parallel_calls=AUTO).batch(CFG.batch_size)
train_ds, valid_ds = load_dataset(TRAIN_FILES), load_dataset(VALID_FILES)
for emb, label in train_ds.take(1):
    print(emb.shape, label.numpy())
history = model.fit(train_ds, validation_data=valid_ds, epochs=CFG.epochs, verbose=0)
# %% check
assert len(history.history['loss']) == 3 and history.history['val_accuracy'][-1] > .7
assert np.allclose(np.concatenate([x for x, _ in valid_ds]), _all['valid00'])
assert np.concatenate([y for _, y in valid_ds]).ravel().tolist() == [i % 3 for i in range(32)]
