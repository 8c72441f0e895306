# cause: model.input-shape
# mentions: 6, 20
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the competition's input folder
_r = np.random.default_rng(0)
_z = _r.normal(size=(200, 3))
_d = pd.DataFrame(_z @ _r.normal(size=(3, 20)) + _r.normal(0, .1, (200, 20))).add_prefix('g-').assign(active=(_z[:, 0] > 0).astype(int))
_d.insert(0, 'sig_id', [f'id_{i:03d}' for i in range(200)])
_d[:160].to_csv('train_features.csv', index=False); _d[160:].drop(columns='active').to_csv('test_features.csv', index=False)
# %%
from sklearn.preprocessing import StandardScaler
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
train, test = pd.read_csv('train_features.csv'), pd.read_csv('test_features.csv')
GENES = [c for c in train if c.startswith('g-')]
scaler, pca = StandardScaler(), PCA(n_components=6, random_state=0)
X = pca.fit_transform(scaler.fit_transform(train[GENES]))
X_test = scaler.transform(test[GENES])
# %%
models = []
for tr, va in KFold(2, shuffle=True, random_state=0).split(X):
    m = Sequential([Input((X.shape[1],)), Dense(8, activation='relu'), Dense(1, activation='sigmoid')])
    m.compile(Adam(0.02), 'binary_crossentropy')
    m.fit(X[tr], train.active.values[tr], epochs=3, verbose=0)
    models.append(m)
_want = np.mean([m(pca.transform(X_test)).numpy().ravel() for m in models], 0)
# %%
sub = test[['sig_id']].copy()
sub['active'] = np.mean([m.predict(X_test, verbose=0).ravel() for m in models], axis=0)
sub.to_csv('submission.csv', index=False)
# %% repair
sub = test[['sig_id']].copy()
sub['active'] = np.mean([m.predict(pca.transform(X_test), verbose=0).ravel() for m in models], axis=0)
sub.to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').active, _want, atol=1e-4)
