# cause: data.feature-spec
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
_r = np.random.default_rng(0)
for _n, _c in [('train', 64), ('valid', 16)]:
    with tf.io.TFRecordWriter(f'{_n}.tfrecord') as _o:
        for _i in range(_c):
            _o.write(tf.train.Example(features=tf.train.Features(feature={
                'signal': tf.train.Feature(float_list=tf.train.FloatList(value=_r.normal(_i % 2 * 2 - 1, .5, 12))),
                'faulty': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i % 2]))})).SerializeToString())
# %%
SPEC = {'signal': tf.io.FixedLenFeature([], tf.float32), 'faulty': tf.io.FixedLenFeature([], tf.float32)}
def parse(rec):
    ex = tf.io.parse_single_example(rec, SPEC)
    return tf.reshape(ex['signal'], [-1]), tf.cast(ex['faulty'], tf.float32)
make = lambda f: tf.data.TFRecordDataset(f).map(parse).batch(8)
train_ds, valid_ds = make('train.tfrecord'), make('valid.tfrecord')
# %%
xb, yb = next(iter(train_ds))
model = keras.Sequential([layers.Input(xb.shape[1:]), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=valid_ds, epochs=3, verbose=0)
# %% repair
SPEC = {'signal': tf.io.FixedLenFeature([12], tf.float32), 'faulty': tf.io.FixedLenFeature([], tf.int64)}
def parse(rec):
    ex = tf.io.parse_single_example(rec, SPEC)
    return tf.reshape(ex['signal'], [-1]), tf.cast(ex['faulty'], tf.float32)
make = lambda f: tf.data.TFRecordDataset(f).map(parse).batch(8)
train_ds, valid_ds = make('train.tfrecord'), make('valid.tfrecord')
xb, yb = next(iter(train_ds))
model = keras.Sequential([layers.Input(xb.shape[1:]), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=valid_ds, epochs=3, verbose=0)
# %% check
assert model.input_shape == (None, 12) and history.history['val_accuracy'][-1] > .9 and sum(len(y) for _, y in valid_ds) == 16
