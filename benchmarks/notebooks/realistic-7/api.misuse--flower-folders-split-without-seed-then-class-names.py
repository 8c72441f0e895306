# cause: api.misuse
# mentions: seed
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the downloaded photos
from PIL import Image
_r = np.random.default_rng(1)
for _k, _c in enumerate(['dandelion', 'fern', 'iris']):
    os.makedirs(f'flower_photos/{_c}', exist_ok=True)
    for _i in range(15):
        _a = _r.integers(0, 80, (24, 24, 3)); _a[..., _k] += 160
        Image.fromarray(_a.astype('uint8')).save(f'flower_photos/{_c}/{_c}_{_i:02d}.jpg')
# %%
data_dir = Path('flower_photos')
IMG, BATCH = (16, 16), 9
print(len(list(data_dir.glob('*/*.jpg'))), 'images')
# %%
def load(subset):
    ds = keras.utils.image_dataset_from_directory(data_dir, validation_split=0.2, subset=subset, image_size=IMG, batch_size=BATCH)
    return ds.cache().prefetch(tf.data.AUTOTUNE)
# %%
train_ds, val_ds = load('training'), load('validation')
class_names = train_ds.class_names
model = keras.Sequential([keras.Input(IMG + (3,)), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(len(class_names))])
model.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
def load(subset):
    ds = keras.utils.image_dataset_from_directory(data_dir, validation_split=0.2, subset=subset, image_size=IMG, batch_size=BATCH, seed=SEED)
    return ds.cache().prefetch(tf.data.AUTOTUNE)
train_ds, val_ds = load('training'), load('validation')
class_names = sorted(p.name for p in data_dir.iterdir())
model = keras.Sequential([keras.Input(IMG + (3,)), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(len(class_names))])
model.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
_t, _v = [{x.tobytes() for b, _ in d.as_numpy_iterator() for x in b} for d in (train_ds, val_ds)]
assert (len(_t), len(_v)) == (36, 9) and not _t & _v
assert list(class_names) == ['dandelion', 'fern', 'iris'] and len(history.history['val_loss']) == 2
