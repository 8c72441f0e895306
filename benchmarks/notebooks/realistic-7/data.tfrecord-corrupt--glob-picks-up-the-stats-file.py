# cause: data.tfrecord-corrupt, data.tfrecord-compression
# mentions: train_stats.json
# %%
import os, glob, json, math, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the preprocessing job's output
_r = np.random.default_rng(0)
os.makedirs('records')
for _s in range(3):
    with tf.io.TFRecordWriter(f'records/train_{_s:02d}.tfrec') as _w:
        for _i in range(20):
            _x = _r.normal(5, 2, 6)
            _w.write(tf.train.Example(features=tf.train.Features(feature={'bands': tf.train.Feature(float_list=tf.train.FloatList(value=_x)), 'crop': tf.train.Feature(int64_list=tf.train.Int64List(value=[int(_x[0] > 5)]))})).SerializeToString())
json.dump({'mean': 5.0, 'std': 2.0, 'count': 60}, open('records/train_stats.json', 'w'))
# %%
stats = json.load(open('records/train_stats.json'))
FILES = sorted(tf.io.gfile.glob('records/train_*'))
print(len(FILES), 'shards,', stats['count'], 'examples')
# %%
def read_tfrecord(raw):
    ex = tf.io.parse_single_example(raw, {'bands': tf.io.FixedLenFeature([6], tf.float32), 'crop': tf.io.FixedLenFeature([], tf.int64)})
    return (ex['bands'] - stats['mean']) / stats['std'], ex['crop']
def get_dataset(files, bs=16):
    return tf.data.TFRecordDataset(files).map(read_tfrecord).shuffle(64).batch(bs).prefetch(1)
train_ds = get_dataset(FILES)
# %%
model = keras.Sequential([keras.Input((6,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
history = model.fit(train_ds, epochs=2, verbose=0)
# %% repair
stats = json.load(open('records/train_stats.json'))
FILES = sorted(tf.io.gfile.glob('records/train_*.tfrec'))
print(len(FILES), 'shards,', stats['count'], 'examples')
def read_tfrecord(raw):
    ex = tf.io.parse_single_example(raw, {'bands': tf.io.FixedLenFeature([6], tf.float32), 'crop': tf.io.FixedLenFeature([], tf.int64)})
    return (ex['bands'] - stats['mean']) / stats['std'], ex['crop']
def get_dataset(files, bs=16):
    return tf.data.TFRecordDataset(files).map(read_tfrecord).shuffle(64).batch(bs).prefetch(1)
train_ds = get_dataset(FILES)
model = keras.Sequential([keras.Input((6,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
history = model.fit(train_ds, epochs=2, verbose=0)
# %% check
assert sum(len(t) for _, t in train_ds) == 60 and len(history.history['loss']) == 2
assert json.load(open('records/train_stats.json'))['count'] == 60
