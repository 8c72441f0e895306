# cause: data.length-mismatch
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
_t = np.arange(140)
df = pd.DataFrame({'load': 50 + 10 * np.sin(_t / 4) + rng.normal(0, .3, 140), 'temp': 15 + 5 * np.cos(_t / 4), 'wind': rng.uniform(0, 9, 140)}, index=pd.date_range('2022-01-01', periods=140))
df.describe()
# %%
target = (df.load - 50) / 10
feats = pd.DataFrame({f'lag_{k}': target.shift(k) for k in range(1, 7)}).dropna()
feats.head()
# %%
model = keras.Sequential([layers.Input((6,)), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.03), 'mse')
# %%
history = model.fit(feats, target, epochs=30, batch_size=16, verbose=0)
fitted = pd.Series(model.predict(feats).ravel() * 10 + 50, index=feats.index)
# %% repair
history = model.fit(feats, target.loc[feats.index], epochs=30, batch_size=16, verbose=0)
fitted = pd.Series(model.predict(feats).ravel() * 10 + 50, index=feats.index)
# %% check
assert len(history.history['loss']) == 30 and len(fitted) >= 134 and (fitted - df.load).abs().mean() < 1.5
