# cause: model.input-shape
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
_r = np.random.default_rng(0)
listing = _r.normal(size=(160, 5)).astype('float32')
_light = _r.uniform(0, 1, 160)
photos = (_light[:, None, None, None] + _r.normal(0, .05, (160, 8, 8, 3))).astype('float32')
price = 2 * _light + listing[:, 0]
# %%
from sklearn.model_selection import train_test_split
tab_tr, tab_te, img_tr, img_te, y_tr, y_te = train_test_split(listing, photos, price, random_state=0)
# %%
img_in, tab_in = layers.Input((8, 8, 3), name='photo'), layers.Input((5,), name='listing')
x = layers.GlobalAveragePooling2D()(layers.Conv2D(4, 3)(img_in))
model = keras.Model([img_in, tab_in], layers.Dense(1)(layers.concatenate([x, tab_in])))
# %%
model.compile(keras.optimizers.Adam(.04), 'mse')
# %%
history = model.fit([tab_tr, img_tr], y_tr, validation_data=([tab_te, img_te], y_te), epochs=8, batch_size=16, verbose=0)
pred = model.predict([tab_te, img_te], verbose=0).ravel()
mae = np.abs(pred - y_te).mean()
# %% repair
model.compile(keras.optimizers.Adam(.04), 'mse')
history = model.fit([img_tr, tab_tr], y_tr, validation_data=([img_te, tab_te], y_te), epochs=8, batch_size=16, verbose=0)
pred = model.predict([img_te, tab_te], verbose=0).ravel()
mae = np.abs(pred - y_te).mean()
# %% check
assert len(history.history['val_loss']) == 8 and len(pred) == 40 and mae < .35 and len(model.inputs) == 2
