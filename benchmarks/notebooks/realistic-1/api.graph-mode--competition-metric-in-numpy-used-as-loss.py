# cause: api.graph-mode
# mentions: rmspe
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the engineered order-book features
_r = np.random.default_rng(9)
feats = pd.DataFrame(_r.normal(size=(288, 4)), columns=['wap_std', 'spread', 'imbalance', 'volume']).astype('float32')
target = (2 + .4 * feats.wap_std + .2 * feats.spread).clip(lower=.5).values.astype('float32').reshape(-1, 1)
X_tr, X_va, y_tr, y_va = feats.values[:256], feats.values[256:], target[:256], target[256:]
# %%
def rmspe(y_true, y_pred):
    return np.sqrt(np.mean(np.square((y_true - y_pred) / y_true)))

baseline = rmspe(y_va, np.full_like(y_va, y_tr.mean()))
print('mean baseline', baseline)
# %%
def base_model():
    inp = keras.Input(shape=(4,), name='num_data')
    x = layers.Dense(16, activation='swish')(inp)
    return keras.Model(inp, layers.Dense(1, name='prediction')(x))
# %%
model = base_model()
model.compile(keras.optimizers.Adam(learning_rate=0.04), loss=rmspe)
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), batch_size=32, epochs=6, verbose=0)
score = rmspe(y_va, model.predict(X_va, verbose=0))
print(f'NN {score:.4f} against {baseline:.4f}')
# %% repair
def rmspe_loss(y_true, y_pred):
    return tf.sqrt(tf.reduce_mean(tf.square((y_true - y_pred) / y_true)))
model = base_model()
model.compile(keras.optimizers.Adam(learning_rate=0.04), loss=rmspe_loss)
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), batch_size=32, epochs=6, verbose=0)
score = rmspe(y_va, model.predict(X_va, verbose=0))
print(f'NN {score:.4f} against {baseline:.4f}')
# %% check
_s = np.sqrt(np.mean(((y_va - np.asarray(model(X_va))) / y_va) ** 2))
assert len(history.history['loss']) == 6 and abs(float(score) - _s) < 1e-4
assert abs(history.history['val_loss'][-1] - _s) < 1e-3 and _s < .3
