# cause: model.input-shape
# mentions: Id
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
os.makedirs('housing', exist_ok=True)
_h = pd.DataFrame({'Id': range(1, 261), 'LivArea': _g.normal(1500, 350, 260).round(), 'Rooms': _g.integers(2, 9, 260), 'YearBuilt': _g.integers(1930, 2020, 260),
                   'LotArea': _g.gamma(6, 1500, 260).round(), 'Garage': _g.integers(0, 4, 260)})
_h['SalePrice'] = (90 * _h.LivArea + 9000 * _h.Garage + 500 * (_h.YearBuilt - 1900) + _g.normal(0, 6000, 260)).astype(int)
_h[:200].to_csv('housing/train.csv', index=False)
_h[200:].drop(columns='SalePrice').to_csv('housing/test.csv', index=False)
# %%
import warnings
warnings.simplefilter('ignore')
import tensorflow as tf
from tensorflow.keras import layers
from sklearn.model_selection import KFold
SEED, FOLDS = 21, 2
tf.keras.utils.set_random_seed(SEED)
# %%
df_train = pd.read_csv('housing/train.csv')
df_test = pd.read_csv('housing/test.csv')
for d in (df_train, df_test):
    d['Age'] = 2024 - d.pop('YearBuilt')
    d['AreaPerRoom'] = d.LivArea / d.Rooms
df_train.skew()
# %%
target = np.log1p(df_train.SalePrice).values - 12
X = np.log1p(df_train.drop(columns=['Id', 'SalePrice'])).values
X_sub = np.log1p(df_test).values
# %%
def get_regressor(x):
    norm = layers.Normalization()
    norm.adapt(x)
    reg = tf.keras.Sequential([layers.Input(x.shape[1:]), norm, layers.Dense(8, activation='relu'), layers.Dense(1)])
    reg.compile(tf.keras.optimizers.Adam(0.02), 'mse')
    return reg
# %%
fitted = []
for n, (a, b) in enumerate(KFold(FOLDS, shuffle=True, random_state=SEED).split(X)):
    reg = get_regressor(X[a])
    reg.fit(X[a], target[a], epochs=3, verbose=0)
    print(n, 'RMSE', reg.evaluate(X[b], target[b], verbose=0) ** .5)
    fitted.append(reg)
_want = np.expm1(np.mean([_m(np.log1p(df_test.values[:, 1:]))[:, 0] for _m in fitted], axis=0) + 12)
# %%
blend = np.mean([reg.predict(X_sub, verbose=0)[:, 0] for reg in fitted], axis=0)
output = pd.DataFrame({'Id': df_test.Id, 'SalePrice': np.expm1(blend + 12)})
output.to_csv('submission.csv', index=False)
print('Your submission was successfully saved!')
# %% repair
target = np.log1p(df_train.SalePrice).values - 12
X = np.log1p(df_train.drop(columns=['Id', 'SalePrice'])).values
X_sub = np.log1p(df_test.drop(columns='Id')).values
blend = np.mean([reg.predict(X_sub, verbose=0)[:, 0] for reg in fitted], axis=0)
output = pd.DataFrame({'Id': df_test.Id, 'SalePrice': np.expm1(blend + 12)})
output.to_csv('submission.csv', index=False)
print('Your submission was successfully saved!')
# %% check
_s = pd.read_csv('submission.csv')
assert _s.Id.tolist() == list(range(201, 261)) and np.allclose(_s.SalePrice, _want, rtol=1e-3)
