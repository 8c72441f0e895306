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
class HalveLR(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        lr = float(tf.keras.backend.get_value(self.model.optimizer.lr))
        tf.keras.backend.set_value(self.model.optimizer.lr, lr / 2)
# %%
model = keras.Sequential([layers.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.08), 'mse')
# %%
history = model.fit(X, y, epochs=3, callbacks=[HalveLR()], verbose=0)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test).ravel()}).to_csv('submission.csv', index=False)
# %% repair
class HalveLR(keras.callbacks.Callback):
    def on_epoch_end(self, epoch, logs=None):
        lr = float(self.model.optimizer.learning_rate)
        self.model.optimizer.learning_rate.assign(lr / 2)
model = keras.Sequential([layers.Input((5,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.08), 'mse')
history = model.fit(X, y, epochs=3, callbacks=[HalveLR()], verbose=0)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test).ravel()}).to_csv('submission.csv', index=False)
# %% check
assert abs(float(model.optimizer.learning_rate) - .01) < 1e-6 and len(history.history['loss']) == 3
assert len(pd.read_csv('submission.csv').dropna()) == 40
