# cause: api.keras3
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
# stands in for the photo folders
from PIL import Image
_r = np.random.default_rng(2)
for _k, _c in enumerate(['brick', 'grass', 'water']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(16):
        _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i:02d}.jpg')
# %%
train_ds, val_ds = keras.utils.image_dataset_from_directory('data', image_size=(16, 16), batch_size=6, validation_split=.25, subset='both', seed=1)
class_names = train_ds.class_names
# %%
def make_model():
    prep = tf.keras.layers.experimental.preprocessing
    return keras.Sequential([layers.Input((16, 16, 3)), prep.Rescaling(1 / 255), prep.RandomFlip('horizontal'),
                             layers.Conv2D(8, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(class_names))])
# %%
os.makedirs('ckpt', exist_ok=True)
# %%
model = make_model()
model.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
saver = keras.callbacks.ModelCheckpoint('ckpt/terrain_{epoch:02d}.keras', period=2)
history = model.fit(train_ds, epochs=4, callbacks=[saver], verbose=0)
loss, acc = model.evaluate(val_ds, verbose=0)
# %% repair
def make_model():
    return keras.Sequential([layers.Input((16, 16, 3)), layers.Rescaling(1 / 255), layers.RandomFlip('horizontal'),
                             layers.Conv2D(8, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(class_names))])
model = make_model()
model.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
saver = keras.callbacks.ModelCheckpoint('ckpt/terrain_{epoch:02d}.keras', save_freq=2 * len(train_ds))
history = model.fit(train_ds, epochs=4, callbacks=[saver], verbose=0)
loss, acc = model.evaluate(val_ds, verbose=0)
# %% check
assert acc > .8 and {'Rescaling', 'RandomFlip'} <= {type(l).__name__ for l in model.layers}
assert sorted(os.listdir('ckpt')) == ['terrain_02.keras', 'terrain_04.keras']
