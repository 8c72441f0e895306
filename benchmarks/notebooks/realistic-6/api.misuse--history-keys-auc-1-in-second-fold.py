# cause: api.misuse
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
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = (_d.f0 + _d.f1 > 0).astype(int)
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
from sklearn.model_selection import StratifiedKFold
# %%
def get_model():
    m = keras.Sequential([layers.Input((5,)), layers.Dense(1, activation='sigmoid')])
    m.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC()])
    return m
# %%
best_aucs, preds = [], np.zeros(len(X_test))
for tr, va in StratifiedKFold(2).split(X, y):
    model = get_model()
    h = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=2, verbose=0)
    preds += model.predict(X_test, verbose=0).ravel() / 2
    best_aucs.append(max(h.history['val_auc']))
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% repair
def get_model():
    m = keras.Sequential([layers.Input((5,)), layers.Dense(1, activation='sigmoid')])
    m.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC(name='auc')])
    return m
best_aucs, preds = [], np.zeros(len(X_test))
for tr, va in StratifiedKFold(2).split(X, y):
    model = get_model()
    h = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=2, verbose=0)
    preds += model.predict(X_test, verbose=0).ravel() / 2
    best_aucs.append(max(h.history['val_auc']))
pd.DataFrame({'id': test['id'], 'target': preds}).to_csv('submission.csv', index=False)
# %% check
assert len(best_aucs) == 2 and best_aucs[-1] == max(next(v for k, v in h.history.items() if k.startswith('val_auc')))
assert np.allclose(pd.read_csv('submission.csv').target, preds) and 0 < preds.min() and preds.max() < 1
