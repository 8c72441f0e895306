# cause: memory.gpu-oom, memory.host-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=150
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
# stands in for the decoded product photos
_r = np.random.default_rng(0)
gallery = (_r.random((320, 64, 64, 3)) * _r.random((320, 1, 1, 3))).astype('float32')
queries = gallery[::-1][:256].copy()
# %%
class CFG:
    dim = 64
    width = 64
    emb = 8
    top_k = 3

def get_encoder():
    inp = L.Input((CFG.dim, CFG.dim, 3))
    x = L.Conv2D(CFG.width, 1, activation='relu')(inp)
    x = L.GlobalAveragePooling2D()(x)
    return keras.Model(inp, L.Dense(CFG.emb)(x))
encoder = get_encoder()
_want = encoder(gallery[[0, 150, 319]]).numpy()
# %%
from sklearn.neighbors import NearestNeighbors
def get_embeddings(images):
    return encoder(images, training=False).numpy()
# %%
gallery_emb = get_embeddings(gallery)
query_emb = get_embeddings(queries)
knn = NearestNeighbors(n_neighbors=CFG.top_k).fit(gallery_emb)
distances, matches = knn.kneighbors(query_emb)
# %% repair
from sklearn.neighbors import NearestNeighbors
def get_embeddings(images):
    return encoder.predict(images, batch_size=8, verbose=0)
gallery_emb = get_embeddings(gallery)
query_emb = get_embeddings(queries)
knn = NearestNeighbors(n_neighbors=CFG.top_k).fit(gallery_emb)
distances, matches = knn.kneighbors(query_emb)
# %% check
assert gallery_emb.shape == (320, 8) and np.allclose(np.asarray(gallery_emb)[[0, 150, 319]], _want, atol=1e-4)
assert (matches[:, 0] == 319 - np.arange(256)).all()
