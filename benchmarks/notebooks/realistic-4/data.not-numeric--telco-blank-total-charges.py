# cause: data.not-numeric
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='tenure TotalCharges monthly calls'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['Churn'] = (_z > 0).astype(int); _d['TotalCharges'] = _d.TotalCharges.astype(str); _d.loc[[5, 60, 133, 210, 244], 'TotalCharges'] = ' '
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='Churn').to_csv('data/test.csv', index=False)
_truth = _d[200:]['Churn'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
FEATURES = ['tenure', 'TotalCharges', 'monthly', 'calls']
print(train.isnull().sum())  # no missing values, nice
# %%
X, y, X_test = train[FEATURES].values, train.Churn.values, test[FEATURES].values
# %%
ann = keras.Sequential([layers.Input((len(FEATURES),)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
ann.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
# %%
ann.fit(X, y, epochs=6, verbose=0)
pd.DataFrame({'id': test.id, 'Churn': ann.predict(X_test, verbose=0).ravel()}).to_csv('submission.csv', index=False)
# %% repair
for frame in (train, test):
    frame['TotalCharges'] = pd.to_numeric(frame.TotalCharges, errors='coerce').fillna(0)
X, y, X_test = train[FEATURES].values, train.Churn.values, test[FEATURES].values
ann = keras.Sequential([layers.Input((len(FEATURES),)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
ann.compile(keras.optimizers.Adam(.04), 'binary_crossentropy')
ann.fit(X, y, epochs=6, verbose=0)
pd.DataFrame({'id': test.id, 'Churn': ann.predict(X_test, verbose=0).ravel()}).to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert list(_s.id) == list(range(5200, 5260)) and _s.Churn.notna().all() and ((_s.Churn > .5) == _truth).mean() > .85 and ann.input_shape[1] == 4
