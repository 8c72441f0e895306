# cause: data.bad-image
# mentions: rust_03.png
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the unzipped data set
from PIL import Image
_g = np.random.default_rng(2)
for _split, _n in [('train', 10), ('valid', 4)]:
    for _k, _c in enumerate(['blight', 'healthy', 'mildew', 'rust']):
        os.makedirs(f'leaves/{_split}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _g.integers(0, 80, (20, 20, 3)); _a[..., _k % 3] += 90 + 25 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_split}/{_c}/{_c}_{_i:02d}.png')
# %%
for folder in sorted(os.listdir('leaves/train')):
    print(folder, len(os.listdir(os.path.join('leaves/train', folder))))
# %%
for _p in ['leaves/train/rust/rust_03.png', 'leaves/valid/healthy/healthy_01.png']:
    Image.open(_p).copy().save(_p, format='TIFF')
# %%
import pathlib
def index_split(split):
    paths = sorted(str(p) for p in pathlib.Path('leaves', split).glob('*/*'))
    return pd.DataFrame({'path': paths, 'label': pd.Categorical([p.split('/')[-2] for p in paths]).codes.astype('int32')})
train_meta, valid_meta = index_split('train'), index_split('valid')
# all the photos open fine
print({Image.open(p).size for p in pd.concat([train_meta, valid_meta]).path})
# %%
def load(path, label):
    image = tf.image.decode_png(tf.io.read_file(path), channels=3)
    return tf.image.resize(tf.image.convert_image_dtype(image, tf.float32), [16, 16]), label
def to_dataset(meta, training=False):
    ds = tf.data.Dataset.from_tensor_slices((meta.path.tolist(), meta.label.values))
    if training:
        ds = ds.shuffle(len(meta), seed=0)
    return ds.map(load).batch(8)
train_ds, valid_ds = to_dataset(train_meta, True), to_dataset(valid_meta)
# %%
model = Sequential([Input((16, 16, 3)), Conv2D(4, 3, activation='relu'), MaxPooling2D(), Flatten(), Dense(4)])
model.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True))
# %%
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
for p in pd.concat([train_meta, valid_meta]).path:
    if Image.open(p).format != 'PNG':
        Image.open(p).convert('RGB').save(p, format='PNG')
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert sum(len(l) for _, l in train_ds) >= 39 and sum(len(l) for _, l in valid_ds) >= 15, 'good images were dropped'
