# cause: memory.gpu-oom, memory.host-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=150
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
tiles = np.random.default_rng(0).random((200, 64, 64, 1), dtype='float32')
tile_ids = [f'tile_{i:03d}' for i in range(len(tiles))]
# %%
model = keras.Sequential([layers.Input((64, 64, 1)), layers.Conv2D(64, 1, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
_want = np.array(model(tiles[-4:]) + model(tiles[-4:, :, ::-1])).ravel() / 2
# %%
def predict_tta(x):
    views = [x, x[:, :, ::-1]]
    return np.mean([model.predict(v, batch_size=len(v), verbose=0) for v in views], axis=0)
# %%
sub = pd.DataFrame({'id': tile_ids, 'cloudy': predict_tta(tiles).ravel()})
sub.to_csv('submission.csv', index=False)
# %% repair
def predict_tta(x):
    views = [x, x[:, :, ::-1]]
    return np.mean([model.predict(v, batch_size=8, verbose=0) for v in views], axis=0)
sub = pd.DataFrame({'id': tile_ids, 'cloudy': predict_tta(tiles).ravel()})
sub.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert len(_s) == 200 and np.allclose(_s.cloudy[-4:], _want, atol=1e-5)
