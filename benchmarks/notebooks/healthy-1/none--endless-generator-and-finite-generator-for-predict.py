# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(100, 4)).astype('float32'); y = X[:, 0] * 3
def batches(X, y, size):
    while True:
        order = rng.permutation(len(X))
        for i in range(0, len(X), size):
            yield X[order[i:i + size]], y[order[i:i + size]]
def once(*arrays, size=16):
    for i in range(0, len(arrays[0]), size):
        yield tuple(a[i:i + size] for a in arrays)
model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.1), 'mse')
# %%
history = model.fit(batches(X[:80], y[:80], 16), steps_per_epoch=5, epochs=4, validation_data=batches(X[80:], y[80:], 8), validation_steps=3, verbose=0)
score = model.evaluate(once(X, y), verbose=0)
pred = model.predict(once(X), verbose=0)
assert len(pred) == len(X)
