# cause: data.feature-spec
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
def to_example(signal, fault):
    return tf.train.Example(features=tf.train.Features(feature={
        'signal': tf.train.Feature(float_list=tf.train.FloatList(value=signal)),
        'fault': tf.train.Feature(float_list=tf.train.FloatList(value=[fault]))}))
# %%
signals = rng.normal(size=(48, 10)); faults = (signals[:, 0] > 0).astype(int)
with tf.io.TFRecordWriter('pumps.tfrec') as w:
    for s, f in zip(signals, faults):
        w.write(to_example(s, f).SerializeToString())
# %%
SPEC = {'signal': tf.io.FixedLenFeature([10], tf.float32), 'fault': tf.io.FixedLenFeature([], tf.int64)}
def parse(rec):
    ex = tf.io.parse_single_example(rec, SPEC)
    return ex['signal'], ex['fault']
ds = tf.data.TFRecordDataset('pumps.tfrec').map(parse).batch(16)
# %%
model = keras.Sequential([layers.Input((10,)), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(ds, epochs=2, verbose=0)
alarm = model.predict(ds).ravel() > .5
# %% repair
SPEC = {'signal': tf.io.FixedLenFeature([10], tf.float32), 'fault': tf.io.FixedLenFeature([], tf.float32)}
def parse(rec):
    ex = tf.io.parse_single_example(rec, SPEC)
    return ex['signal'], ex['fault']
ds = tf.data.TFRecordDataset('pumps.tfrec').map(parse).batch(16)
model = keras.Sequential([layers.Input((10,)), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
history = model.fit(ds, epochs=2, verbose=0)
alarm = model.predict(ds).ravel() > .5
# %% check
assert len(alarm) == 48 and len(history.history['loss']) == 2 and (np.concatenate([b for _, b in ds]).ravel() == faults).all()
