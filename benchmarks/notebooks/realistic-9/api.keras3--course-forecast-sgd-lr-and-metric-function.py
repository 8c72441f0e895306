# cause: api.keras3
# mentions: learning_rate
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
import csv
import tensorflow as tf
tf.random.set_seed(51)
# %%
temps = []
with open('grid_load.csv') as csvfile:
    reader = csv.reader(csvfile, delimiter=',')
    next(reader)
    for row in reader:
        temps.append(float(row[1]) / 20)
series = np.array(temps, dtype='float32')
# %%
split_time = 240
window_size = 10
batch_size = 32
x_train, x_valid = series[:split_time], series[split_time:]
# %%
def windowed_dataset(series, window_size, batch_size, shuffle_buffer=100):
    ds = tf.data.Dataset.from_tensor_slices(series)
    ds = ds.window(window_size + 1, shift=1, drop_remainder=True)
    ds = ds.flat_map(lambda w: w.batch(window_size + 1))
    ds = ds.shuffle(shuffle_buffer).map(lambda w: (w[:-1], w[-1]))
    return ds.batch(batch_size).prefetch(1)

def model_forecast(model, series, window_size):
    windows = np.lib.stride_tricks.sliding_window_view(series, window_size)
    return model.predict(windows, verbose=0)

train_set = windowed_dataset(x_train, window_size, batch_size)
# %%
model = tf.keras.models.Sequential([
    tf.keras.layers.Dense(10, input_shape=[window_size], activation='relu'),
    tf.keras.layers.Dense(1),
])
# %%
model.compile(loss=tf.keras.losses.Huber(), optimizer=tf.keras.optimizers.SGD(lr=2e-2, momentum=0.9))
history = model.fit(train_set, epochs=3, verbose=0)
results = model_forecast(model, series, window_size)[split_time - window_size:-1, 0]
mae = tf.keras.metrics.mean_absolute_error(x_valid, results).numpy()
naive_mae = tf.keras.metrics.mean_absolute_error(x_valid, series[split_time - 1:-1]).numpy()
print(f'model {mae:.3f}, naive {naive_mae:.3f}')
# %% repair
model.compile(loss=tf.keras.losses.Huber(), optimizer=tf.keras.optimizers.SGD(learning_rate=2e-2, momentum=0.9))
history = model.fit(train_set, epochs=3, verbose=0)
results = model_forecast(model, series, window_size)[split_time - window_size:-1, 0]
mae = tf.keras.metrics.MeanAbsoluteError()(x_valid, results).numpy()
naive_mae = tf.keras.metrics.MeanAbsoluteError()(x_valid, series[split_time - 1:-1]).numpy()
print(f'model {mae:.3f}, naive {naive_mae:.3f}')
# %% check
assert len(history.history['loss']) == 3 and abs(float(model.optimizer.learning_rate) - .02) < 1e-7 and model.optimizer.momentum == .9
assert abs(mae - np.abs(x_valid - results).mean()) < 1e-5 and abs(naive_mae - np.abs(np.diff(series)[239:]).mean()) < 1e-5
