# cause: api.misuse
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
# a small stand-in for the real images
labels = np.arange(96) % 3
images = rng.integers(0, 50, (96, 12, 12)).astype('uint8')
for _i, _k in enumerate(labels):
    images[_i, 4 * _k:4 * _k + 4] += 200
# %%
ds = tf.data.Dataset.from_tensor_slices((images[..., None].astype('float32') / 255, labels)).batch(8)
# %%
cnn = keras.Sequential([layers.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(3, activation='softmax')])
cnn.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = cnn.fit(ds, epochs=2, validation_split=.25, verbose=0)
best_val = max(history.history['val_acc'])
# %% repair
history = cnn.fit(ds.take(9), epochs=2, validation_data=ds.skip(9), verbose=0)
best_val = max(history.history['val_accuracy'])
# %% check
assert best_val == max(history.history['val_accuracy']) and int(cnn.optimizer.iterations) == 18
