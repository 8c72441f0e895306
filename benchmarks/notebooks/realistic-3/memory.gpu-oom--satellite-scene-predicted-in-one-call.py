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
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(26)
scene = _r.random((896, 896, 1), dtype='float32')
# %%
TILE = 64
def to_tiles(a):
    n = a.shape[0] // TILE
    return a.reshape(n, TILE, n, TILE, 1).swapaxes(1, 2).reshape(-1, TILE, TILE, 1)
def stitch(t):
    n = int(len(t) ** .5)
    return t.reshape(n, n, TILE, TILE).swapaxes(1, 2).reshape(n * TILE, n * TILE)
tiles = to_tiles(scene)
# %%
model = keras.Sequential([layers.Input((TILE, TILE, 1)), layers.Conv2D(64, 1, activation='relu'), layers.Conv2D(1, 1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
model.fit(tiles[:8], (tiles[:8] > .7).astype('float32'), batch_size=2, epochs=1, verbose=0)
_want = model(tiles[-1:]).numpy()[0, ..., 0]
# %%
def predict_tta(x):
    p = model(x, training=False).numpy()
    p_flip = model(x[:, :, ::-1], training=False).numpy()[:, :, ::-1]
    return (p + p_flip) / 2
# %%
water = stitch(predict_tta(tiles))
np.save('water_prob.npy', water)
# %% repair
def predict_tta(x):
    p = model.predict(x, batch_size=8, verbose=0)
    p_flip = model.predict(x[:, :, ::-1], batch_size=8, verbose=0)[:, :, ::-1]
    return (p + p_flip) / 2
water = stitch(predict_tta(tiles))
np.save('water_prob.npy', water)
# %% check
_w = np.load('water_prob.npy'); assert _w.shape == (896, 896) and np.allclose(_w[-64:, -64:], _want, atol=1e-5)
