# cause: api.keras3, api.tf1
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
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['cement', 'water', 'slag', 'age'])
_d.insert(0, 'id', range(300))
_d['strength'] = 2 * _z[:, 0] - _z[:, 1]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
class RBF(layers.Layer):
    def __init__(self, units, gamma=.1, **kwargs):
        super(RBF, self).__init__(**kwargs)
        self.units, self.gamma = units, gamma
    def build(self, input_shape):
        self.centres = self.add_weight('centres', shape=[input_shape[-1].value, self.units], initializer='glorot_normal')
    def call(self, x):
        return tf.exp(-self.gamma * tf.reduce_sum((x[..., None] - self.centres) ** 2, axis=1))
# %%
X, y = train.drop(columns=['id', 'strength']).values, train.strength.values
# %%
model = keras.Sequential([layers.Input((4,)), RBF(10), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.08), 'mse')
history = model.fit(X, y, epochs=10, batch_size=16, verbose=0)
test['strength'] = model.predict(test.drop(columns='id').values, verbose=0)[:, 0]
test[['id', 'strength']].to_csv('submission.csv', index=False)
# %% repair
def build(self, input_shape):
    self.centres = self.add_weight(name='centres', shape=[input_shape[-1], self.units], initializer='glorot_normal')
RBF.build = build
model = keras.Sequential([layers.Input((4,)), RBF(10), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.08), 'mse')
history = model.fit(X, y, epochs=10, batch_size=16, verbose=0)
test['strength'] = model.predict(test.drop(columns='id').values, verbose=0)[:, 0]
test[['id', 'strength']].to_csv('submission.csv', index=False)
# %% check
assert tuple(model.layers[0].centres.shape) == (4, 10) and len(model.trainable_weights) == 3
assert len(history.history['loss']) == 10 and np.corrcoef(pd.read_csv('submission.csv').strength, _truth)[0, 1] > .85
