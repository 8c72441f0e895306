# cause: api.custom-object
# mentions: qloss
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(14)
X = _r.normal(size=(80, 5)).astype('float32'); y = (X[:, :1] * 2 + _r.normal(0, .3, (80, 1))).astype('float32')
# %%
QUANTILES = [.2, .5, .8]
def make_loss(qs):
    def qloss(y_true, y_pred):
        q = tf.constant([qs], tf.float32)
        e = y_true - y_pred
        return tf.reduce_mean(tf.maximum(q * e, (q - 1) * e))
    return qloss
def mish_like(x):
    return x * tf.tanh(tf.nn.softplus(x))
# %%
net = keras.Sequential([layers.Input((5,)), layers.Dense(8, activation=mish_like), layers.Dense(3)])
net.compile(keras.optimizers.Adam(.01), make_loss(QUANTILES))
net.fit(X, y, epochs=2, batch_size=20, verbose=0, callbacks=[keras.callbacks.ModelCheckpoint('last.keras')])
del net; gc.collect()
# %%
# carry on for two more epochs
net = keras.models.load_model('last.keras')
more = net.fit(X, y, initial_epoch=2, epochs=4, batch_size=20, verbose=0)
p = net.predict(X, verbose=0)
sub = pd.DataFrame({'FVC': p[:, 1], 'Confidence': p[:, 2] - p[:, 0]})
# %% repair
# carry on for two more epochs
net = keras.models.load_model('last.keras', custom_objects={'mish_like': mish_like, 'qloss': make_loss(QUANTILES)})
more = net.fit(X, y, initial_epoch=2, epochs=4, batch_size=20, verbose=0)
p = net.predict(X, verbose=0)
sub = pd.DataFrame({'FVC': p[:, 1], 'Confidence': p[:, 2] - p[:, 0]})
# %% check
assert len(more.history['loss']) == 2 and len(sub) == 80 and int(net.optimizer.iterations) == 16
assert abs(net.evaluate(X, y, verbose=0) - float(make_loss([.2, .5, .8])(y, p))) < 1e-4
