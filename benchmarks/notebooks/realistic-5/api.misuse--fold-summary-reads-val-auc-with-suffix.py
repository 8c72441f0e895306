# cause: api.misuse
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['income', 'debt', 'age', 'loans'])
_d.insert(0, 'id', range(300))
_d['default'] = (_z[:, 1] > _z[:, 0]).astype(int)
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from sklearn.model_selection import StratifiedKFold
X, y = train.iloc[:, 1:5].values, train['default'].values
def get_model():
    m = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=[keras.metrics.AUC()])
    return m
# %%
histories, preds = [], []
for tr, va in StratifiedKFold(2).split(X, y):
    model = get_model()
    histories.append(model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=4, verbose=0))
    preds.append(np.asarray(model(test.iloc[:, 1:5].values))[:, 0])
_best = [max(next(v for k, v in h.history.items() if k.startswith('val_auc'))) for h in histories]
_blend = np.average(preds, axis=0, weights=_best)
# %%
fold_auc = []
for h in histories:
    fold_auc.append(max(h.history['val_auc']))
print('CV', np.mean(fold_auc))
pd.DataFrame({'id': test.id, 'default': np.average(preds, axis=0, weights=fold_auc)}).to_csv('submission.csv', index=False)
# %% repair
fold_auc = []
for h in histories:
    fold_auc.append(max(next(v for k, v in h.history.items() if k.startswith('val_auc'))))
print('CV', np.mean(fold_auc))
pd.DataFrame({'id': test.id, 'default': np.average(preds, axis=0, weights=fold_auc)}).to_csv('submission.csv', index=False)
# %% check
assert len(fold_auc) == 2 and np.allclose(fold_auc, _best) and np.allclose(pd.read_csv('submission.csv')['default'], _blend, atol=1e-5)
