# cause: api.keras3, api.misuse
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
def create_dataset(values, look_back=6):
    dataX, dataY = [], []
    for i in range(len(values) - look_back):
        dataX.append(values[i:i + look_back, 0])
        dataY.append(values[i + look_back, 0])
    return np.array(dataX), np.array(dataY)
oldX, oldY = create_dataset(scaled[:160])
newX, newY = create_dataset(scaled[160:])
# %%
# last week's session
os.makedirs('drive/models', exist_ok=True)
model = Sequential([Input((6,)), Dense(12, activation='tanh'), Dense(1)])
model.compile(optimizer='adam', loss='mse', metrics=['mae'])
model.fit(oldX, oldY, epochs=3, verbose=0)
model.save('drive/models/load_model_best.h5')
_w = model.get_weights(); _before = float(np.mean((np.asarray(model(newX)).ravel() - newY) ** 2))
del model
# %%
model = load_model('drive/models/load_model_best.h5')
loss_before, mae_before = model.evaluate(newX, newY, verbose=0)
history = model.fit(newX, newY, epochs=5, initial_epoch=3, verbose=0)
print(f'MSE on the new weeks: {loss_before:.4f} -> {history.history["loss"][-1]:.4f}')
# %% repair
model = load_model('drive/models/load_model_best.h5', compile=False)
model.compile(optimizer='adam', loss='mse', metrics=['mae'])
loss_before, mae_before = model.evaluate(newX, newY, verbose=0)
history = model.fit(newX, newY, epochs=5, initial_epoch=3, verbose=0)
print(f'MSE on the new weeks: {loss_before:.4f} -> {history.history["loss"][-1]:.4f}')
# %% check
assert abs(loss_before - _before) < 1e-4 and history.epoch == [3, 4] and len(history.history) == 2
assert 0 < np.abs(model.get_weights()[0] - _w[0]).max() < .1
