# cause: api.keras3, api.misuse
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the uploaded CSV
_g = np.random.default_rng(6); _h = np.arange(200)
pd.DataFrame({'time': pd.date_range('2022-03-01', periods=200, freq='h'), 'load': 50 + 12 * np.sin(_h * np.pi / 12) + _g.normal(0, 1, 200),
              'temp': 9 + 5 * np.cos(_h * np.pi / 12) + _g.normal(0, .5, 200), 'wind': _g.gamma(2, 2, 200)}).to_csv('power.csv', index=False)
# %%
df = pd.read_csv('power.csv', parse_dates=['time'], index_col='time')
df.tail()
# %%
LOOKBACK = 12
series = ((df.load - df.load.mean()) / df.load.std()).values.astype('float32')
def make_windows(values, n):
    return np.array([values[i:i + n] for i in range(len(values) - n)]), values[n:]
X, y = make_windows(series, LOOKBACK)
X_old, y_old, X_new, y_new = X[:128], y[:128], X[128:], y[128:]
# %%
# stands in for last month's model on Drive
os.makedirs('drive/models', exist_ok=True)
_m = Sequential([Input((12,)), Dense(8, activation='tanh'), Dense(1)])
_m.compile(optimizer='adam', loss='mse', metrics=['mae'])
_m.fit(X_old, y_old, epochs=1, verbose=0); _m.save('drive/models/forecaster.h5')
_mae = float(np.abs(_m(X_new).numpy().ravel() - y_new).mean()); _mse = float(np.square(_m(X_new).numpy().ravel() - y_new).mean())
del _m
# %%
MODEL_PATH = 'drive/models/forecaster.h5'
# %%
model = load_model(MODEL_PATH)
loss_before, mae_before = model.evaluate(X_new, y_new, verbose=0)
history = model.fit(X_new, y_new, epochs=2, batch_size=16, verbose=0)
print(f'MAE on the new weeks before fine-tuning: {mae_before:.3f}')
# %% repair
model = load_model(MODEL_PATH, compile=False)
model.compile(optimizer='adam', loss='mse', metrics=['mae'])
loss_before, mae_before = model.evaluate(X_new, y_new, verbose=0)
history = model.fit(X_new, y_new, epochs=2, batch_size=16, verbose=0)
print(f'MAE on the new weeks before fine-tuning: {mae_before:.3f}')
# %% check
assert abs(mae_before - _mae) < 1e-4 and abs(loss_before - _mse) < 1e-4 and len(history.history['loss']) == 2
