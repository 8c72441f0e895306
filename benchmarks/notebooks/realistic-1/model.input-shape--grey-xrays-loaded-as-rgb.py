# cause: model.input-shape
# mentions: 3, 1
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the attached data set
from PIL import Image
_r = np.random.default_rng(3)
for _s, _n in [('train', 12), ('val', 4), ('test', 4)]:
    for _k, _c in enumerate(['NORMAL', 'PNEUMONIA']):
        os.makedirs(f'chest_xray/{_s}/{_c}')
        for _i in range(_n):
            Image.fromarray((_r.integers(0, 100, (30, 30)) + 120 * _k).astype('uint8')).save(f'chest_xray/{_s}/{_c}/im{_i}.jpeg')
# %%
from tensorflow.keras.preprocessing.image import ImageDataGenerator
img_size = 20
datagen = ImageDataGenerator(rescale=1 / 255.)
train_gen = datagen.flow_from_directory('chest_xray/train', target_size=(img_size, img_size), color_mode='grayscale', class_mode='binary', batch_size=8, seed=7)
val_gen = datagen.flow_from_directory('chest_xray/val', target_size=(img_size, img_size), class_mode='binary', batch_size=8, shuffle=False)
test_gen = datagen.flow_from_directory('chest_xray/test', target_size=(img_size, img_size), class_mode='binary', batch_size=8, shuffle=False)
# %%
model = Sequential([
    Conv2D(4, (3, 3), activation='relu', input_shape=(img_size, img_size, 1)),
    MaxPool2D((2, 2)),
    Flatten(),
    Dense(1, activation='sigmoid')])
model.compile(optimizer='rmsprop', loss='binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_gen, epochs=2, validation_data=val_gen, verbose=0)
test_probs = model.predict(test_gen, verbose=0).ravel()
print('test accuracy', ((test_probs > .5) == test_gen.classes).mean())
# %% repair
from tensorflow.keras.preprocessing.image import ImageDataGenerator
img_size = 20
datagen = ImageDataGenerator(rescale=1 / 255.)
train_gen = datagen.flow_from_directory('chest_xray/train', target_size=(img_size, img_size), color_mode='grayscale', class_mode='binary', batch_size=8, seed=7)
val_gen = datagen.flow_from_directory('chest_xray/val', target_size=(img_size, img_size), color_mode='grayscale', class_mode='binary', batch_size=8, shuffle=False)
test_gen = datagen.flow_from_directory('chest_xray/test', target_size=(img_size, img_size), color_mode='grayscale', class_mode='binary', batch_size=8, shuffle=False)
history = model.fit(train_gen, epochs=2, validation_data=val_gen, verbose=0)
test_probs = model.predict(test_gen, verbose=0).ravel()
print('test accuracy', ((test_probs > .5) == test_gen.classes).mean())
# %% check
assert len(history.history['val_loss']) == 2 and test_probs.shape == (8,)
_x = np.stack([np.asarray(tf.keras.utils.load_img(p, color_mode='grayscale', target_size=(20, 20))) for p in sorted(map(str, __import__('pathlib').Path('chest_xray/test').glob('*/*.jpeg')))])
_x = np.repeat(_x[..., None] / 255., model.input_shape[-1], -1).astype('float32')
assert np.allclose(test_probs, np.asarray(model(_x)).ravel(), atol=5e-3)
