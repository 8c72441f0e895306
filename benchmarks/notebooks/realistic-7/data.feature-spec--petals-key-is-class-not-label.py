# cause: data.feature-spec
# mentions: label, class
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
# stands in for the competition's TFRecords
_r = np.random.default_rng(0)
with tf.io.TFRecordWriter('00-16x16-30.tfrec') as _w:
    for _i in range(30):
        _a = _r.integers(0, 80, (16, 16, 3)); _a[..., _i % 3] += 160
        _w.write(tf.train.Example(features=tf.train.Features(feature={'image': tf.train.Feature(bytes_list=tf.train.BytesList(value=[tf.io.encode_jpeg(_a.astype('uint8')).numpy()])), 'class': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i % 3]))})).SerializeToString())
# %%
class CFG:
    IMAGE_SIZE = [24, 24]
    BATCH = 10
    EPOCHS = 2
    N_CLASSES = 3
TRAINING_FILENAMES = tf.io.gfile.glob('*.tfrec')
# %%
def decode_image(image_data):
    image = tf.cast(tf.image.decode_jpeg(image_data, channels=3), tf.float32) / 255.0
    return tf.reshape(image, [*CFG.IMAGE_SIZE, 3])  # explicit size needed for TPU
def read_labeled_tfrecord(example):
    fmt = {'image': tf.io.FixedLenFeature([], tf.string), 'label': tf.io.FixedLenFeature([], tf.int64)}
    example = tf.io.parse_single_example(example, fmt)
    return decode_image(example['image']), tf.cast(example['label'], tf.int32)
ds_train = tf.data.TFRecordDataset(TRAINING_FILENAMES).map(read_labeled_tfrecord).shuffle(30).batch(CFG.BATCH)
# %%
model = keras.Sequential([keras.Input((*CFG.IMAGE_SIZE, 3)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(CFG.N_CLASSES, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['sparse_categorical_accuracy'])
# %%
history = model.fit(ds_train, epochs=CFG.EPOCHS, verbose=0)
# %% repair
class CFG:
    IMAGE_SIZE = [16, 16]
    BATCH = 10
    EPOCHS = 2
    N_CLASSES = 3
TRAINING_FILENAMES = tf.io.gfile.glob('*.tfrec')
def decode_image(image_data):
    image = tf.cast(tf.image.decode_jpeg(image_data, channels=3), tf.float32) / 255.0
    return tf.reshape(image, [*CFG.IMAGE_SIZE, 3])  # explicit size needed for TPU
def read_labeled_tfrecord(example):
    fmt = {'image': tf.io.FixedLenFeature([], tf.string), 'class': tf.io.FixedLenFeature([], tf.int64)}
    example = tf.io.parse_single_example(example, fmt)
    return decode_image(example['image']), tf.cast(example['class'], tf.int32)
ds_train = tf.data.TFRecordDataset(TRAINING_FILENAMES).map(read_labeled_tfrecord).shuffle(30).batch(CFG.BATCH)
model = keras.Sequential([keras.Input((*CFG.IMAGE_SIZE, 3)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(CFG.N_CLASSES, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['sparse_categorical_accuracy'])
history = model.fit(ds_train, epochs=CFG.EPOCHS, verbose=0)
# %% check
_e = [(x, t) for b, l in ds_train.as_numpy_iterator() for x, t in zip(b, l)]
assert len(_e) == 30 and all(x.mean((0, 1)).argmax() == t for x, t in _e) and len(history.history['loss']) == 2
