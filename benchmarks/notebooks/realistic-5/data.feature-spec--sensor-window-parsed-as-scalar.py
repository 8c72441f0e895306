# cause: data.feature-spec
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
_r = np.random.default_rng(0)
faulty = np.arange(96) % 2
signals = _r.normal(size=(96, 12)) + 2 * faulty[:, None] - 1
# %%
with tf.io.TFRecordWriter('vibration.tfrec') as w:
    for s, f in zip(signals, faulty):
        w.write(tf.train.Example(features=tf.train.Features(feature={
            'signal': tf.train.Feature(float_list=tf.train.FloatList(value=s)),
            'faulty': tf.train.Feature(int64_list=tf.train.Int64List(value=[f]))})).SerializeToString())
# %%
def parse(record):
    ex = tf.io.parse_single_example(record, {'signal': tf.io.FixedLenFeature([], tf.float32),
                                             'faulty': tf.io.FixedLenFeature([], tf.float32)})
    return ex['signal'], ex['faulty']
def get_dataset():
    return tf.data.TFRecordDataset('vibration.tfrec').map(parse).batch(16)
# %%
model = keras.Sequential([layers.Input((12,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
first_signals, first_labels = next(iter(get_dataset()))
history = model.fit(get_dataset(), epochs=5, verbose=0)
loss, acc = model.evaluate(get_dataset(), verbose=0)
# %% repair
def parse(record):
    ex = tf.io.parse_single_example(record, {'signal': tf.io.FixedLenFeature([12], tf.float32), 'faulty': tf.io.FixedLenFeature([], tf.int64)})
    return ex['signal'], ex['faulty']
first_signals, first_labels = next(iter(get_dataset()))
history = model.fit(get_dataset(), epochs=5, verbose=0)
loss, acc = model.evaluate(get_dataset(), verbose=0)
# %% check
assert np.allclose(first_signals, signals[:16], atol=1e-5) and acc > .9 and len(history.history['loss']) == 5
