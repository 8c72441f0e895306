# cause: model.input-shape
# mentions: 3
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(32)
from PIL import Image
for _s in ['train', 'val']:
    for _c in ['angry', 'happy', 'sad']:
        os.makedirs(f'faces/{_s}/{_c}')
        for _i in range(6):
            Image.fromarray(_r.integers(0, 255, (16, 16), dtype='uint8')).save(f'faces/{_s}/{_c}/{_i}.png')
# %%
SIZE = 16
def load(split):
    ds = keras.utils.image_dataset_from_directory(f'faces/{split}', image_size=(SIZE, SIZE), batch_size=6, seed=SEED)
    return ds.map(lambda x, y: (x / 255., y)).cache()
train_ds, val_ds = load('train'), load('val')
# %%
model = keras.Sequential([layers.Input((SIZE, SIZE, 1)), layers.Conv2D(4, 3, activation='relu'), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
SIZE = 16
def load(split):
    ds = keras.utils.image_dataset_from_directory(f'faces/{split}', image_size=(SIZE, SIZE), batch_size=6, seed=SEED, color_mode='grayscale', label_mode='categorical')
    return ds.map(lambda x, y: (x / 255., y)).cache()
train_ds, val_ds = load('train'), load('val')
model = keras.Sequential([layers.Input((SIZE, SIZE, 1)), layers.Conv2D(4, 3, activation='relu'), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_accuracy']) == 2 and model.output_shape == (None, 3)
assert sum(len(b[0]) for b in train_ds) == 18 and .5 < float(np.max(next(iter(val_ds))[0])) <= 1.001
