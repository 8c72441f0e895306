# cause: model.nan
# mentions: log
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
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(300, 4)).round(3), columns=['tenure', 'usage', 'balance', 'calls'])
_d.insert(0, 'id', range(1000, 1300))
_d['target'] = (_d.tenure + _d.usage > 0).astype(int)
_d['target'] = np.maximum(0, 20 + 12 * _d.tenure).round()
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from sklearn.metrics import mean_absolute_error
X = train.drop(columns=['id', 'target']).values
X_tr, X_va, sales_tr, sales_va = train_test_split(X, train.target.values, random_state=0)
y_tr = np.log(sales_tr)   # sales are skewed
# %%
model = keras.Sequential([keras.Input((4,)), layers.Dense(12, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.04), 'mse')
history = model.fit(X_tr, y_tr, epochs=15, verbose=0)
# %%
pred_sales = np.exp(model.predict(X_va, verbose=0).ravel())
mae = mean_absolute_error(sales_va, pred_sales)
# %% repair
from sklearn.metrics import mean_absolute_error
X = train.drop(columns=['id', 'target']).values
X_tr, X_va, sales_tr, sales_va = train_test_split(X, train.target.values, random_state=0)
y_tr = np.log1p(sales_tr)   # sales are skewed
model = keras.Sequential([keras.Input((4,)), layers.Dense(12, activation='tanh'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.04), 'mse')
history = model.fit(X_tr, y_tr, epochs=15, verbose=0)
pred_sales = np.expm1(model.predict(X_va, verbose=0).ravel())
mae = mean_absolute_error(sales_va, pred_sales)
# %% check
assert len(pred_sales) == 60 and np.abs(pred_sales - X_va[:, 0] * 12 - 20).mean() < 6 and mae < 6
