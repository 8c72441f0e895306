# cause: memory.gpu-oom, memory.host-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=150
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the competition's tiles
_g = np.random.default_rng(0)
train_tiles = _g.random((16, 48, 48, 1), dtype='float32'); train_labels = np.arange(16) % 2
test_tiles = _g.random((400, 48, 48, 1), dtype='float32') * _g.random((400, 1, 1, 1), dtype='float32')
# %%
class CFG:
    batch_size = 8
    filters = 64
    tta = True
# %%
model = keras.Sequential([layers.Input((48, 48, 1)), layers.Conv2D(CFG.filters, 2, padding='same', activation='relu'),
                          layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
model.fit(train_tiles, train_labels, batch_size=CFG.batch_size, epochs=1, verbose=0)
_want = (model(test_tiles[-8:]).numpy() + model(test_tiles[-8:, :, ::-1]).numpy()).ravel() / 2
# %%
def predict_tta(model, tiles):
    p = model(tiles, training=False).numpy()
    if CFG.tta:
        p = (p + model(tiles[:, :, ::-1], training=False).numpy()) / 2
    return p.ravel()
# %%
submission = pd.DataFrame({'tile': np.arange(len(test_tiles)), 'has_ship': predict_tta(model, test_tiles)})
submission.to_csv('submission.csv', index=False)
# %% repair
def predict_tta(model, tiles):
    p = model.predict(tiles, batch_size=CFG.batch_size, verbose=0)
    if CFG.tta:
        p = (p + model.predict(tiles[:, :, ::-1], batch_size=CFG.batch_size, verbose=0)) / 2
    return p.ravel()
submission = pd.DataFrame({'tile': np.arange(len(test_tiles)), 'has_ship': predict_tta(model, test_tiles)})
submission.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert len(_s) == 400 and np.allclose(_s.has_ship[-8:], _want, atol=1e-5)
