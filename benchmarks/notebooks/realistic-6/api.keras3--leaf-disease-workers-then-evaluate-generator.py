# cause: api.keras3
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
# stands in for the photo folders
from PIL import Image
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(8):
        _a = rng.integers(0, 60, (16, 16, 3)); _a[..., _k] += 180
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i}.jpg')
# %%
from tensorflow.keras.preprocessing.image import ImageDataGenerator
gen = ImageDataGenerator(rescale=1/255., validation_split=.25)
train_it = gen.flow_from_directory('data', target_size=(16, 16), batch_size=6, subset='training')
val_it = gen.flow_from_directory('data', target_size=(16, 16), batch_size=6, subset='validation', shuffle=False)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_it, validation_data=val_it, epochs=2, workers=4, max_queue_size=20, verbose=0)
val_loss, val_acc = model.evaluate_generator(val_it)
# %% repair
history = model.fit(train_it, validation_data=val_it, epochs=2, verbose=0)
val_loss, val_acc = model.evaluate(val_it)
# %% check
assert len(history.history['val_loss']) == 2 and abs(val_loss - history.history['val_loss'][-1]) < 1e-3
