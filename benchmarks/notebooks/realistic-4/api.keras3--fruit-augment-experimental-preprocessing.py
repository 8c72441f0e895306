# cause: api.keras3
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
# stands in for the unzipped data set
from PIL import Image
_r = np.random.default_rng(5)
for _s, _n in [('train', 12), ('val', 4), ('test', 4)]:
    for _k, _c in enumerate('apple lime plum'.split()):
        os.makedirs(f'fruits/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
            Image.fromarray(_a.astype('uint8')).save(f'fruits/{_s}/{_c}/{_s}_{_k}{_i:02d}.jpg')
# %%
load = lambda s, **k: keras.utils.image_dataset_from_directory(f'fruits/{s}', image_size=(20, 20), batch_size=12, **k)
train_ds, val_ds = load('train', seed=1), load('val', shuffle=False)
# %%
prep = keras.Sequential([
    layers.experimental.preprocessing.Resizing(16, 16),
    layers.experimental.preprocessing.Rescaling(1. / 255),
    layers.experimental.preprocessing.RandomFlip('horizontal'),
])
model = keras.Sequential([layers.Input((20, 20, 3)), prep, layers.Conv2D(6, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(3)])
model.compile(keras.optimizers.legacy.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=3, workers=4, use_multiprocessing=True, verbose=0)
# %% repair
prep = keras.Sequential([
    layers.Resizing(16, 16),
    layers.Rescaling(1. / 255),
    layers.RandomFlip('horizontal'),
])
model = keras.Sequential([layers.Input((20, 20, 3)), prep, layers.Conv2D(6, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(3)])
model.compile(keras.optimizers.Adam(0.02), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=3, verbose=0)
# %% check
assert [type(l).__name__ for l in prep.layers] == ['Resizing', 'Rescaling', 'RandomFlip'] and prep.layers[2].mode == 'horizontal'
assert len(history.history['val_loss']) == 3 and abs(float(model.optimizer.learning_rate) - .02) < 1e-6
