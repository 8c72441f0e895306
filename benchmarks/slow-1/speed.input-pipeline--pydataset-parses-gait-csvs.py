# cause: speed.input-pipeline
# result: history
# %%
import os
import numpy as np
import pandas as pd
os.makedirs('walks', exist_ok=True)
_r = np.random.default_rng(1)
_rows, _level = [], []
for _i in range(48):
    _a = _r.normal(0, 0.3, (12000, 6)) + _i % 2 + _r.normal(0, 0.2)
    np.savetxt(f'walks/w{_i}.csv', _a, fmt='%.5f', delimiter=',', header='ax,ay,az,gx,gy,gz', comments='')
    _rows.append((f'walks/w{_i}.csv', _i % 2))
    _level.append(_a.mean())
index = pd.DataFrame(_rows, columns=['path', 'limp'])
# %%
import keras
from keras import layers, ops

class WalkLoader(keras.utils.PyDataset):
    def __init__(self, table, batch_size=8, **kwargs):
        super().__init__(**kwargs)
        self.table, self.batch_size = table, batch_size
        self.order = np.random.permutation(len(table))

    def __len__(self):
        return len(self.table) // self.batch_size

    def load(self, path):
        return pd.read_csv(path).to_numpy('float32').reshape(40, -1, 6).mean(axis=1)

    def __getitem__(self, i):
        rows = self.table.iloc[self.order[i * self.batch_size:(i + 1) * self.batch_size]]
        x = np.stack([self.load(p) for p in rows.path])
        x += np.random.normal(0, 0.05, (len(x), 1, 6)).astype('float32')  # sensor offset
        return x, rows[['limp']].to_numpy('float32')

    def on_epoch_end(self):
        np.random.shuffle(self.order)

loader = WalkLoader(index)
# %%
class InputMonitor(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.level = keras.metrics.Mean(name='input_mean')

    def call(self, x):
        self.level.update_state(ops.mean(x))
        return x

def label_mean(y_true, y_pred):
    return ops.mean(y_true)

def batch_skew(y_true, y_pred):
    return ops.square(ops.mean(y_true) - 0.5)

model = keras.Sequential([keras.Input((40, 6)), InputMonitor(), layers.GlobalAveragePooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.03), 'binary_crossentropy', metrics=[label_mean, batch_skew])
# %%
history = model.fit(loader, epochs=16, verbose=2)
# %% repair
import functools
loader.load = functools.lru_cache(None)(loader.load)
history = model.fit(loader, epochs=16, verbose=2)
# %% check
_h = history.history
assert len(_h['loss']) == 16 and int(model.optimizer.iterations) in (96, 192), 'needs 16 epochs of 6 steps'
assert np.allclose(_h['label_mean'], 0.5, atol=1e-4) and np.allclose(_h['input_mean'], np.mean(_level), atol=0.02), 'other examples'
assert np.ptp(_h['input_mean'][1:]) > 1e-3, 'the sensor offsets are frozen'
assert np.std(_h['input_mean']) < 0.008, 'the offsets pile up'
assert np.ptp(_h['batch_skew'][1:]) > 1e-3, 'the batches are the same in every epoch'
assert _h['loss'][-1] < 0.55, 'the model did not learn'
