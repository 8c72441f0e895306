# cause: api.misuse
# mentions: units
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for creditcard.csv
_r = np.random.default_rng(3)
_x = _r.normal(size=(320, 3)) @ _r.normal(size=(3, 16)); _x[-16:] = _r.normal(0, 6, (16, 16))
df = pd.DataFrame(_x, columns=[f'V{i + 1}' for i in range(16)]).assign(Class=[0] * 304 + [1] * 16)
# %%
normal, fraud = df[df.Class == 0].drop(columns='Class'), df[df.Class == 1].drop(columns='Class')
x_train, x_holdout = train_test_split(normal.values.astype('float32'), test_size=48, random_state=0)
input_dim = x_train.shape[1]
encoding_dim = 12
hidden_dim = encoding_dim / 2
batch_size = 32
# %%
def build_autoencoder():
    inp = Input(shape=(input_dim,))
    enc = Dense(encoding_dim, activation='tanh')(inp)
    enc = Dense(hidden_dim, activation='relu')(enc)
    code = Dense(encoding_dim / 4, name='code')(enc)
    dec = Dense(hidden_dim, activation='tanh')(code)
    return Model(inp, Dense(input_dim)(dec))
# %%
autoencoder = build_autoencoder()
autoencoder.compile(optimizer=Adam(0.01), loss='mean_squared_error')
history = autoencoder.fit(x_train, x_train, epochs=3, batch_size=batch_size, validation_data=(x_holdout, x_holdout), verbose=0).history
error = lambda x: np.mean((x - autoencoder(x).numpy()) ** 2, axis=1)
threshold = np.percentile(error(x_holdout), 95)
recall = (error(fraud.values.astype('float32')) > threshold).mean()
# %% repair
hidden_dim = encoding_dim // 2
def build_autoencoder():
    inp = Input(shape=(input_dim,))
    enc = Dense(encoding_dim, activation='tanh')(inp)
    enc = Dense(hidden_dim, activation='relu')(enc)
    code = Dense(encoding_dim // 4, name='code')(enc)
    dec = Dense(hidden_dim, activation='tanh')(code)
    return Model(inp, Dense(input_dim)(dec))
autoencoder = build_autoencoder()
autoencoder.compile(optimizer=Adam(0.01), loss='mean_squared_error')
history = autoencoder.fit(x_train, x_train, epochs=3, batch_size=batch_size, validation_data=(x_holdout, x_holdout), verbose=0).history
error = lambda x: np.mean((x - autoencoder(x).numpy()) ** 2, axis=1)
threshold = np.percentile(error(x_holdout), 95)
recall = (error(fraud.values.astype('float32')) > threshold).mean()
# %% check
assert [l.units for l in autoencoder.layers if hasattr(l, 'units')] == [12, 6, 3, 6, 16]
assert len(history['val_loss']) == 3 and recall > .7
