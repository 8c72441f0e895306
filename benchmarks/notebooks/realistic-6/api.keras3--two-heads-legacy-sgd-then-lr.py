# cause: api.keras3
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
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = 3 * _d.f0 - 2 * _d.f1 + 10
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
expensive = (y > np.median(y)).astype('float32')
class Config:
    lr = 5e-3
    momentum = .8
    epochs = 3
# %%
def make_model(cfg):
    inp = keras.Input((5,))
    h = layers.Dense(12, activation='relu')(inp)
    m = keras.Model(inp, [layers.Dense(1, name='price')(h), layers.Dense(1, activation='sigmoid', name='tier')(h)])
    m.compile(keras.optimizers.legacy.SGD(lr=cfg.lr, momentum=cfg.momentum, nesterov=True), loss=['mae', 'binary_crossentropy'], loss_weights=[1., .3])
    return m
# %%
model = make_model(Config)
history = model.fit(X, [y, expensive], epochs=Config.epochs, verbose=0)
price, tier = model.predict(X_test)
# %% repair
def make_model(cfg):
    inp = keras.Input((5,))
    h = layers.Dense(12, activation='relu')(inp)
    m = keras.Model(inp, [layers.Dense(1, name='price')(h), layers.Dense(1, activation='sigmoid', name='tier')(h)])
    m.compile(keras.optimizers.SGD(learning_rate=cfg.lr, momentum=cfg.momentum, nesterov=True), loss=['mae', 'binary_crossentropy'], loss_weights=[1., .3])
    return m
model = make_model(Config)
history = model.fit(X, [y, expensive], epochs=Config.epochs, verbose=0)
price, tier = model.predict(X_test)
# %% check
_o = model.optimizer
assert type(_o).__name__ == 'SGD' and abs(float(_o.learning_rate) - 5e-3) < 1e-7 and _o.momentum == .8 and _o.nesterov
assert len(history.history['loss']) == 3 and price.shape == tier.shape == (40, 1)
