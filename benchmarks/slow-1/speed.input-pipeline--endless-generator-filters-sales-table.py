# cause: speed.input-pipeline
# result: hist
# %%
import numpy as np
import pandas as pd
import keras
from keras import layers, ops

rng = np.random.default_rng(5)
STORES = [f'store-{i:03d}' for i in range(100)]
sales = pd.DataFrame({'store': pd.Series(np.repeat(STORES, 700), dtype=object), 'day': np.tile(np.arange(700), 100)})
sales['units'] = (1 + 0.5 * np.sin(sales.day * 2 * np.pi / 7) + rng.normal(0, 0.05, len(sales))).astype('float32')
sales = sales.sample(frac=1, random_state=0)
# %%
LOOKBACK = 14

def store_series(store):
    return sales[sales.store == store].sort_values('day').units.to_numpy()

def windows(batch_size):
    while True:
        xs, ys = [], []
        for store in rng.choice(STORES, batch_size):
            series = store_series(store)
            t = rng.integers(LOOKBACK, len(series))
            xs.append(series[t - LOOKBACK:t])
            ys.append(series[t:t + 1])
        yield np.array(xs), np.array(ys)
# %%
def target_mean(y_true, y_pred):
    return ops.mean(y_true)

def rows_per_batch(y_true, y_pred):
    return ops.sum(ops.ones_like(y_true))

forecaster = keras.Sequential([keras.Input((LOOKBACK,)), layers.Dense(1)])
forecaster.compile(keras.optimizers.Adam(0.03), 'mse', metrics=[target_mean, rows_per_batch])
# %%
hist = forecaster.fit(windows(16), steps_per_epoch=20, epochs=6, verbose=2)
# %% repair
by_store = {name: rows.sort_values('day').units.to_numpy() for name, rows in sales.groupby('store')}

def store_series(store):
    return by_store[store]

hist = forecaster.fit(windows(16), steps_per_epoch=20, epochs=6, verbose=2)
# %% check
_h = hist.history
assert len(_h['loss']) == 6 and int(forecaster.optimizer.iterations) in (120, 240), 'needs 6 epochs of 20 steps'
assert np.allclose(_h['rows_per_batch'], 16) and np.allclose(_h['target_mean'], 1, atol=0.1), 'other batches'
assert np.ptp(_h['target_mean'][1:]) > 1e-3, 'the same windows in every epoch'
_s = sales[sales.store == STORES[3]].sort_values('day').units.to_numpy()
_w = np.lib.stride_tricks.sliding_window_view(_s, 15)
assert np.mean((np.asarray(forecaster(_w[:, :14]))[:, 0] - _w[:, 14]) ** 2) < 0.04, 'the model did not learn'
