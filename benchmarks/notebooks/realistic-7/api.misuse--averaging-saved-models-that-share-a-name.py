# cause: api.misuse
# mentions: classifier
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale
X, y = load_wine(return_X_y=True)
X = scale(X).astype('float32')
# %%
def build(width):
    inp = keras.Input((13,))
    out = layers.Dense(3, activation='softmax')(layers.Dense(width, activation='relu')(inp))
    net = keras.Model(inp, out, name='classifier')
    net.compile('adam', 'sparse_categorical_crossentropy')
    return net
# %%
Path('models').mkdir(exist_ok=True)
_want = 0
for width in (8, 16):
    net = build(width)
    net.fit(X, y, epochs=2, verbose=0)
    net.save(f'models/mlp_{width}.keras')
    _want = _want + net(X).numpy() / 2
# %%
members = [keras.models.load_model(p) for p in sorted(Path('models').glob('*.keras'))]
model_input = keras.Input((13,))
ensemble = keras.Model(model_input, layers.Average()([m(model_input) for m in members]), name='ensemble')
proba = ensemble.predict(X, verbose=0)
print('ensemble accuracy', (proba.argmax(1) == y).mean())
# %% repair
members = [keras.models.load_model(p) for p in sorted(Path('models').glob('*.keras'))]
for i, m in enumerate(members):
    m.name = f'classifier_{i}'
model_input = keras.Input((13,))
ensemble = keras.Model(model_input, layers.Average()([m(model_input) for m in members]), name='ensemble')
proba = ensemble.predict(X, verbose=0)
print('ensemble accuracy', (proba.argmax(1) == y).mean())
# %% check
assert np.allclose(proba, _want, atol=1e-5) and np.allclose(ensemble(X), _want, atol=1e-5)
