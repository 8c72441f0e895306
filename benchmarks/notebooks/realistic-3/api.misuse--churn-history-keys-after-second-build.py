# cause: api.misuse, api.keras3
# mentions: val_auc
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import make_classification
X, y = make_classification(160, 6, random_state=3)
# %%
from sklearn.model_selection import StratifiedKFold
def create_model():
    m = keras.Sequential([layers.Input((6,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
    m.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC()])
    return m
# %%
histories = []
for tr, va in StratifiedKFold(2, shuffle=True, random_state=SEED).split(X, y):
    histories.append(create_model().fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=2, verbose=0))
_want = [max(v) for h in histories for k, v in h.history.items() if k.startswith('val_auc')]
# %%
def summarise(h):
    best = int(np.argmax(h.history['val_auc']))
    return {'best_epoch': best + 1, 'train': h.history['auc'][best], 'valid': h.history['val_auc'][best]}
# %%
cv = pd.DataFrame([summarise(h) for h in histories])
print(f'CV AUC {cv.valid.mean():.4f}')
# %% repair
for h in histories:
    for _k in [k for k in h.history if 'auc_' in k]:
        h.history[_k.rsplit('_', 1)[0]] = h.history[_k]
cv = pd.DataFrame([summarise(h) for h in histories])
print(f'CV AUC {cv.valid.mean():.4f}')
# %% check
assert len(cv) == 2 and np.allclose(cv.valid, _want)
