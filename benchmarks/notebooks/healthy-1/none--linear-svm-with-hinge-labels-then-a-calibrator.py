# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 4)).astype('float32'); y = np.where(X[:, 0] - X[:, 2] > 0, 1, -1)
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, kernel_regularizer=keras.regularizers.L2(1e-3))])
# %%
model.compile(keras.optimizers.Adam(.05), 'squared_hinge')
history = model.fit(X, y, epochs=5, verbose=0)
model.trainable = False
model = keras.Sequential([keras.Input((4,)), model, layers.Dense(1, activation='sigmoid', kernel_initializer='ones')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
calibration = model.fit(X, y > 0, epochs=3, verbose=0)
