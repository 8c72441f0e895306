# cause: data.length-mismatch
# mentions: 194, 200
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
t = np.arange(200)
series = pd.DataFrame({'load': np.sin(t * .7) + .3 * np.sin(t * .13)})
values = series.load.values.astype('float32')
# %%
LOOKBACK = 6
# predict the next hour from the previous LOOKBACK hours
X = np.array([values[i - LOOKBACK:i] for i in range(LOOKBACK, len(values))])
y = values
print(X.shape, y.shape)
# %%
model = keras.Sequential([keras.Input((LOOKBACK,)), layers.Dense(16, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.02), 'mse')
# %%
history = model.fit(X, y, epochs=12, batch_size=16, verbose=0)
next_hour = model.predict(values[-LOOKBACK:][None], verbose=0).item()
# %% repair
y = values[LOOKBACK:]
history = model.fit(X, y, epochs=12, batch_size=16, verbose=0)
next_hour = model.predict(values[-LOOKBACK:][None], verbose=0).item()
# %% check
_x = np.array([values[i - 6:i] for i in range(6, 200)])
assert np.isfinite(next_hour) and np.mean((model(_x).numpy().ravel() - values[6:]) ** 2) < .05
