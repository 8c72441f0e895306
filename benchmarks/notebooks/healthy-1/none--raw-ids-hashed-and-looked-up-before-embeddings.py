# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
users = rng.choice(rng.integers(10 ** 6, 10 ** 9, 20), 160); items = rng.choice([1001, 2040, 77001, 90210, 5], 160)
clicked = (items > 3000).astype('float32')
lookup = layers.IntegerLookup(); lookup.adapt(items)
u, i = keras.Input((), dtype='int64', name='user'), keras.Input((), dtype='int64', name='item')
x = layers.Concatenate()([layers.Embedding(32, 4)(layers.Hashing(32)(u)), layers.Embedding(lookup.vocabulary_size(), 4)(lookup(i))])
model = keras.Model({'user': u, 'item': i}, layers.Dense(1, activation='sigmoid')(x))
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
# %%
history = model.fit({'user': users, 'item': items}, clicked, epochs=4, verbose=0)
cold_start = model.predict({'user': np.array([4_000_000_000]), 'item': np.array([123456])}, verbose=0)
