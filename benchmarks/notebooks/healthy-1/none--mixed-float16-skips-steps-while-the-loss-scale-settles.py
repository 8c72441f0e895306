# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
keras.mixed_precision.set_global_policy('mixed_float16')
X = rng.normal(size=(192, 6)).astype('float32'); y = 4 * X[:, 0] + 10
model = keras.Sequential([keras.Input((6,)), layers.Dense(16, activation='relu'), layers.Dense(1, dtype='float32')])
optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam(.05), initial_scale=2. ** 20)
model.compile(optimizer, 'mse')
# %%
history = model.fit(X, y, epochs=5, batch_size=16, verbose=0)
pred = model.predict(X, verbose=0)
keras.mixed_precision.set_global_policy('float32')
