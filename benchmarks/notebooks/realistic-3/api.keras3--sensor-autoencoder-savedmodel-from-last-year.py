# cause: api.keras3
# mentions: SavedModel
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
_r = np.random.default_rng(8)
readings = _r.normal(size=(90, 6)).astype('float32'); readings[-4:] += 8
os.makedirs('input/pump-models')
_want = {}
for _p in ['inlet', 'outlet']:
    _m = keras.Sequential([layers.Input((6,)), layers.Dense(2, activation='tanh'), layers.Dense(6)])
    _m.export(f'input/pump-models/{_p}', verbose=False)
    _want[_p] = float(np.mean((_m(readings[:60]).numpy() - readings[:60]) ** 2))
del _m
# %%
from tensorflow.keras.models import load_model
healthy, recent = readings[:60], readings[60:]
class Detector:
    def __init__(self, name):
        self.net = load_model(f'input/pump-models/{name}')
    def calibrate(self, x):
        self.baseline = float(np.mean((self.net.predict(x, verbose=0) - x) ** 2))
        return self
    def flag(self, x):
        return ((self.net.predict(x, verbose=0) - x) ** 2).mean(1) > 10 * self.baseline
# %%
detectors = {n: Detector(n).calibrate(healthy) for n in ['inlet', 'outlet']}
alarms = pd.DataFrame({n: d.flag(recent) for n, d in detectors.items()})
alarms.to_csv('alarms.csv')
# %% repair
from tensorflow.keras.models import load_model
healthy, recent = readings[:60], readings[60:]
class Detector:
    def __init__(self, name):
        self.net = keras.Sequential([layers.Input((6,)), layers.TFSMLayer(f'input/pump-models/{name}', call_endpoint='serve')])
    def calibrate(self, x):
        self.baseline = float(np.mean((self.net.predict(x, verbose=0) - x) ** 2))
        return self
    def flag(self, x):
        return ((self.net.predict(x, verbose=0) - x) ** 2).mean(1) > 10 * self.baseline
detectors = {n: Detector(n).calibrate(healthy) for n in ['inlet', 'outlet']}
alarms = pd.DataFrame({n: d.flag(recent) for n, d in detectors.items()})
alarms.to_csv('alarms.csv')
# %% check
assert all(abs(detectors[k].baseline - v) < 1e-4 for k, v in _want.items()) and alarms.tail(4).values.all()
