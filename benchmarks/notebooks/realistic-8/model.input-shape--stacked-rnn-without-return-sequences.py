# cause: model.input-shape
# mentions: return_sequences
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
from sklearn.preprocessing import MinMaxScaler
prices = pd.DataFrame({'Close': 100 + np.cumsum(np.random.default_rng(1).normal(size=120))})
scaler = MinMaxScaler().fit(prices[:90].values)
scaled = scaler.transform(prices.values)
def create_dataset(a, step=5):
    return np.array([a[i:i + step] for i in range(len(a) - step)]), a[step:, 0]
X_train, y_train = create_dataset(scaled[:90])
X_test, y_test = create_dataset(scaled[90:])
# %%
def build_regressor(units=(6, 4)):
    m = keras.Sequential([keras.Input((5, 1))])
    for u in units:
        m.add(layers.SimpleRNN(u))
    m.add(layers.Dense(1))
    m.compile('adam', 'mean_squared_error')
    return m
# %%
regressor = build_regressor()
regressor.fit(X_train, y_train, epochs=2, verbose=0)
predicted_price = scaler.inverse_transform(regressor.predict(X_test, verbose=0))
# %% repair
def build_regressor(units=(6, 4)):
    m = keras.Sequential([keras.Input((5, 1))])
    for i, u in enumerate(units):
        m.add(layers.SimpleRNN(u, return_sequences=i < len(units) - 1))
    m.add(layers.Dense(1))
    m.compile('adam', 'mean_squared_error')
    return m
regressor = build_regressor()
regressor.fit(X_train, y_train, epochs=2, verbose=0)
predicted_price = scaler.inverse_transform(regressor.predict(X_test, verbose=0))
# %% check
assert predicted_price.shape == (25, 1) and [l.units for l in regressor.layers if isinstance(l, layers.SimpleRNN)] == [6, 4]
