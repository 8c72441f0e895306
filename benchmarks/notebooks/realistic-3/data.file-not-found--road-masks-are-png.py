# cause: data.file-not-found
# mentions: masks
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(19)
from PIL import Image
os.makedirs('roads/images'); os.makedirs('roads/masks')
for _i in range(12):
    _m = np.zeros((16, 16), 'uint8'); _m[:, _i:_i + 2] = 255
    Image.fromarray(_m).save(f'roads/masks/tile_{_i:02d}.png')
    Image.fromarray((_m[..., None] // 2 + _r.integers(0, 90, (16, 16, 3))).astype('uint8')).save(f'roads/images/tile_{_i:02d}.jpg')
# %%
image_paths = sorted(glob.glob('roads/images/*'))
mask_paths = [p.replace('images', 'masks') for p in image_paths]
print(len(image_paths), len(mask_paths))
# %%
def load_pair(ip, mp):
    img = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(ip), 3), (16, 16)) / 255
    mask = tf.image.resize(tf.io.decode_png(tf.io.read_file(mp), 1), (16, 16), method='nearest')
    return img, tf.cast(mask > 127, tf.float32)
def tf_dataset(x, y, batch=4):
    return tf.data.Dataset.from_tensor_slices((x, y)).map(load_pair).batch(batch)
train_ds, valid_ds = tf_dataset(image_paths[:8], mask_paths[:8]), tf_dataset(image_paths[8:], mask_paths[8:])
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(4, 3, padding='same', activation='relu'), layers.Conv2D(1, 1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
mask_paths = [p.replace('.jpg', '.png') for p in mask_paths]
def load_pair(ip, mp):
    img = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(ip), 3), (16, 16)) / 255
    mask = tf.image.resize(tf.io.decode_png(tf.io.read_file(mp), 1), (16, 16), method='nearest')
    return img, tf.cast(mask > 127, tf.float32)
def tf_dataset(x, y, batch=4):
    return tf.data.Dataset.from_tensor_slices((x, y)).map(load_pair).batch(batch)
train_ds, valid_ds = tf_dataset(image_paths[:8], mask_paths[:8]), tf_dataset(image_paths[8:], mask_paths[8:])
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
_m = np.concatenate([b[1] for d in (train_ds, valid_ds) for b in d])
assert len(history.history['val_loss']) == 2 and len(_m) == 12 and all(_m[i, :, i:i + 2].all() and _m[i].sum() == 32 for i in range(12))
