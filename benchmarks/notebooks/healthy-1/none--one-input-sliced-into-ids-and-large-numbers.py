# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
store = rng.integers(0, 6, 128); price = rng.integers(100, 900, 128)
X = np.c_[store, price].astype('int32'); y = store / 5 + price / 900
inp = keras.Input((2,), dtype='int32')
embedded = layers.Embedding(6, 3)(inp[:, 0])
scaled = layers.Rescaling(1 / 900)(inp[:, 1:])
model = keras.Model(inp, layers.Dense(1)(layers.Concatenate()([embedded, scaled])))
model.compile(keras.optimizers.Adam(.05), 'mae', jit_compile=True)
# %%
history = model.fit(X, y, epochs=5, verbose=0)
print(model.evaluate(X, y, verbose=0))
