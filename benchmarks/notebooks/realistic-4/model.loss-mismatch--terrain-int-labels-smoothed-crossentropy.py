# cause: model.loss-mismatch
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
# stands in for the unzipped data set
from PIL import Image
_r = np.random.default_rng(5)
for _s, _n in [('train', 12), ('val', 4), ('test', 4)]:
    for _k, _c in enumerate('desert forest water'.split()):
        os.makedirs(f'terrain/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
            Image.fromarray(_a.astype('uint8')).save(f'terrain/{_s}/{_c}/{_s}_{_k}{_i:02d}.jpg')
# %%
def get(split):
    return keras.utils.image_dataset_from_directory('terrain/' + split, image_size=(10, 10), batch_size=6, shuffle=split == 'train', seed=3)
train_ds = get('train')
val_ds = get('val')
test_ds = get('test')
# %%
model = keras.Sequential([layers.Input((10, 10, 3)), layers.Rescaling(1 / 255), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), keras.losses.CategoricalCrossentropy(label_smoothing=.2), metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
test_loss, test_acc = model.evaluate(test_ds, verbose=0)
# %% repair
def get(split):
    return keras.utils.image_dataset_from_directory('terrain/' + split, image_size=(10, 10), batch_size=6, shuffle=split == 'train', seed=3, label_mode='categorical')
train_ds = get('train')
val_ds = get('val')
test_ds = get('test')
model = keras.Sequential([layers.Input((10, 10, 3)), layers.Rescaling(1 / 255), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), keras.losses.CategoricalCrossentropy(label_smoothing=.2), metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
test_loss, test_acc = model.evaluate(test_ds, verbose=0)
# %% check
assert test_acc > .9 and history.history['val_accuracy'][-1] > .9
_p = np.concatenate([model(x) for x, _ in test_ds]); _t = np.eye(3)[np.repeat(range(3), 4)] * .8 + .2 / 3
assert abs(test_loss + (_t * np.log(_p)).sum(1).mean()) < 1e-3, 'label smoothing was lost'
