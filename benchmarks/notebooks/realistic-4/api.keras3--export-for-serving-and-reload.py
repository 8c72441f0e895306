# cause: api.keras3, api.misuse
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
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='cement water slag age'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['strength'] = 3 * _z + 30
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='strength').to_csv('data/test.csv', index=False)
_truth = _d[200:]['strength'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
FEATS = list(test.columns[1:])
model = keras.Sequential([layers.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.05), loss='mse', metrics=['mae'])
model.fit(train[FEATS], train.strength, epochs=3, verbose=0)
_want = np.array(model(test[FEATS].values)).ravel()
# %%
OUT_DIR = 'artifacts'
os.makedirs(OUT_DIR, exist_ok=True)
MODEL_PATH = os.path.join(OUT_DIR, 'concrete_v1')
# %%
model.save(MODEL_PATH, save_format='tf')
reloaded = keras.models.load_model(MODEL_PATH)
test['strength'] = reloaded.predict(test[FEATS], verbose=0)[:, 0]
test[['id', 'strength']].to_csv('submission.csv', index=False)
# %% repair
OUT_DIR = 'artifacts'
os.makedirs(OUT_DIR, exist_ok=True)
MODEL_PATH = os.path.join(OUT_DIR, 'concrete_v1.keras')
model.save(MODEL_PATH)
reloaded = keras.models.load_model(MODEL_PATH)
test['strength'] = reloaded.predict(test[FEATS], verbose=0)[:, 0]
test[['id', 'strength']].to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').strength, _want, atol=1e-3) and os.listdir('artifacts') and reloaded is not model
