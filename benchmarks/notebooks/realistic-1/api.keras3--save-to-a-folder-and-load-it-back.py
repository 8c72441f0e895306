# cause: api.keras3
# mentions: .keras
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
# stands in for the uploaded file
_r = np.random.default_rng(2); _t = np.arange(260)
pd.DataFrame({'date': pd.date_range('2021-01-01', periods=260), 'load': 500 + 80 * np.sin(_t / 4) + _r.normal(0, 5, 260)}).to_csv('energy.csv', index=False)
# %%
from sklearn.preprocessing import MinMaxScaler
energy = pd.read_csv('energy.csv', parse_dates=['date'], index_col='date')
scaler = MinMaxScaler()
scaled = scaler.fit_transform(energy[['load']]).astype('float32')
energy.tail()
# %%
WINDOW = 8
windows = np.lib.stride_tricks.sliding_window_view(scaled[:, 0], WINDOW + 1)
X, y = windows[:, :-1], windows[:, -1]
X_tr, X_te, y_tr, y_te = X[:200], X[200:], y[:200], y[200:]
# %%
model = keras.Sequential([keras.Input((WINDOW,)), layers.Dense(16, activation='relu'), layers.Dense(1)])
model.compile(optimizer=keras.optimizers.Adam(0.01), loss=keras.losses.Huber())
model.fit(X_tr, y_tr, epochs=3, verbose=0)
_want = scaler.inverse_transform(np.asarray(model(X_te))).ravel()
# %%
MODEL_DIR = 'artifacts'
VERSION = 3
os.makedirs(MODEL_DIR, exist_ok=True)
export_path = os.path.join(MODEL_DIR, f'load_forecaster_v{VERSION}')
# %%
model.save(export_path, save_format='tf')

# make sure that it comes back
restored = keras.models.load_model(export_path)
restored.summary()
forecast = scaler.inverse_transform(restored.predict(X_te, verbose=0)).ravel()
# %% repair
export_path += '.keras'
model.save(export_path)

# make sure that it comes back
restored = keras.models.load_model(export_path)
restored.summary()
forecast = scaler.inverse_transform(restored.predict(X_te, verbose=0)).ravel()
# %% check
assert restored is not model and np.allclose(forecast, _want, atol=1e-2)
assert any(f.startswith('load_forecaster_v3') for f in os.listdir('artifacts'))
