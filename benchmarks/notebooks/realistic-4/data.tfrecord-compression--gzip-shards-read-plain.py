# cause: data.tfrecord-compression
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
_r = np.random.default_rng(1)
os.makedirs('shards', exist_ok=True)
for _n in ['train-0', 'train-1', 'valid-0']:
    with tf.io.TFRecordWriter(f'shards/{_n}.tfrec', 'GZIP') as _o:
        for _i in range(24):
            _o.write(tf.train.Example(features=tf.train.Features(feature={
                'bands': tf.train.Feature(float_list=tf.train.FloatList(value=_r.normal(_i % 2 * 2 - 1, .4, 5))),
                'quasar': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i % 2]))})).SerializeToString())
# %%
def decode(r):
    e = tf.io.parse_single_example(r, {'bands': tf.io.FixedLenFeature([5], tf.float32), 'quasar': tf.io.FixedLenFeature([], tf.int64)})
    return e['bands'], e['quasar']
train_ds = tf.data.TFRecordDataset(sorted(glob.glob('shards/train*'))).map(decode).shuffle(48).batch(8)
valid_ds = tf.data.TFRecordDataset(glob.glob('shards/valid*')).map(decode).batch(8)
# %%
model = keras.Sequential([layers.Input((5,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.15), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=valid_ds, epochs=3, verbose=0)
# %% repair
def decode(r):
    e = tf.io.parse_single_example(r, {'bands': tf.io.FixedLenFeature([5], tf.float32), 'quasar': tf.io.FixedLenFeature([], tf.int64)})
    return e['bands'], e['quasar']
train_ds = tf.data.TFRecordDataset(sorted(glob.glob('shards/train*')), compression_type='GZIP').map(decode).shuffle(48).batch(8)
valid_ds = tf.data.TFRecordDataset(glob.glob('shards/valid*'), compression_type='GZIP').map(decode).batch(8)
model = keras.Sequential([layers.Input((5,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.15), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=valid_ds, epochs=3, verbose=0)
# %% check
assert int(model.optimizer.iterations) == 18 and history.history['val_accuracy'][-1] > .9 and sum(len(y) for _, y in valid_ds) == 24
