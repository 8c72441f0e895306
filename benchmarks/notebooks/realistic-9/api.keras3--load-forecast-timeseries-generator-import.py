# cause: api.keras3
# mentions: TimeseriesGenerator
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_ts = pd.date_range('2023-03-01', periods=300, freq='h')
_temp = 11 + 6 * np.sin((_ts.hour.values - 9) / 24 * 2 * np.pi) + _g.normal(0, .7, 300)
pd.DataFrame({'timestamp': _ts, 'temp': _temp, 'humidity': _g.uniform(35, 90, 300), 'load_mw': 420 + 11 * _temp + _g.normal(0, 6, 300)}).to_csv('grid_load.csv', index=False)
# %%
from sklearn.preprocessing import MinMaxScaler
from keras.models import Sequential
from keras.layers import GRU, Dense, InputLayer
WINDOW = 12
HORIZON = 6
# %%
load = pd.read_csv('grid_load.csv', parse_dates=['timestamp']).set_index('timestamp')['load_mw']
load.resample('D').mean().head()
# %%
train, test = load.iloc[:-HORIZON].to_frame(), load.iloc[-HORIZON:].to_frame()
mms = MinMaxScaler()
scaled_train = mms.fit_transform(train)
scaled_train[:5]
# %%
model = Sequential([InputLayer((WINDOW, 1)), GRU(6), Dense(1, 'linear')])
model.compile(loss='mse', optimizer='adam')
model.summary()
# %%
def roll_forward(net, window, steps):
    out = []
    for _ in range(steps):
        out.append(net.predict(window[None], verbose=0)[0])
        window = np.vstack([window[1:], out[-1]])
    return mms.inverse_transform(np.array(out)).ravel()
# %%
from keras.preprocessing.sequence import TimeseriesGenerator
generator = TimeseriesGenerator(scaled_train, scaled_train, length=WINDOW, batch_size=32)
model.fit(generator, epochs=3, verbose=0)
loss_per_epoch = model.history.history['loss']
test['Predictions'] = roll_forward(model, scaled_train[-WINDOW:], HORIZON)
test
# %% repair
from tensorflow.keras.preprocessing.sequence import TimeseriesGenerator
generator = TimeseriesGenerator(scaled_train, scaled_train, length=WINDOW, batch_size=32)
model.fit(generator, epochs=3, verbose=0)
loss_per_epoch = model.history.history['loss']
test['Predictions'] = roll_forward(model, scaled_train[-WINDOW:], HORIZON)
test
# %% check
assert len(loss_per_epoch) == 3 and int(model.optimizer.iterations) == 27
assert len(test) == 6 and np.isfinite(test.Predictions).all()
