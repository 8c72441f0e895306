# cause: data.file-not-found
# mentions: leaves/train
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the downloaded data set
from PIL import Image
_r = np.random.default_rng(5)
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    for _s, _n in [('train', 16), ('test', 4)]:
        os.makedirs(f'leaves/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 60 + 60 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_s}/{_c}/{_c}_{_i:02d}.png')
# %%
CONFIG = dict(train_dir='leaves/Train', size=(16, 16), batch=8, epochs=4, seed=7)
def get_split(subset):
    return keras.utils.image_dataset_from_directory(CONFIG['train_dir'], validation_split=.25, subset=subset, seed=CONFIG['seed'], image_size=CONFIG['size'], batch_size=CONFIG['batch'])
# %%
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Rescaling(1 / 255), layers.AveragePooling2D(4), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.05), loss='categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds, val_ds = get_split('training'), get_split('validation')
history = model.fit(train_ds, validation_data=val_ds, epochs=CONFIG['epochs'], verbose=0)
# %% repair
CONFIG['train_dir'] = 'leaves/train'
model.compile(keras.optimizers.Adam(.05), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
train_ds, val_ds = get_split('training'), get_split('validation')
history = model.fit(train_ds, validation_data=val_ds, epochs=CONFIG['epochs'], verbose=0)
# %% check
assert sum(len(x) for x, y in train_ds) == 36 and sum(len(x) for x, y in val_ds) == 12
assert len(history.history['loss']) == 4 and history.history['val_accuracy'][-1] > .8
