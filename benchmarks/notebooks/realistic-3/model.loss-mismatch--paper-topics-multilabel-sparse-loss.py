# cause: model.loss-mismatch
# mentions: sparse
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
_r = np.random.default_rng(34)
TOPICS = ['physics', 'maths', 'biology', 'finance']
_y = (_r.random((120, 4)) < .45).astype(int)
papers = pd.DataFrame(_y, columns=TOPICS)
papers['abstract'] = ['we study ' + ' '.join(np.array(['quark', 'lemma', 'cell', 'bond'])[v > 0]) for v in _y]
# %%
from sklearn.feature_extraction.text import CountVectorizer
X = CountVectorizer().fit_transform(papers.abstract).toarray().astype('float32')
Y = papers[TOPICS].values
print('topics per paper:', Y.sum(1).mean())
# %%
class CFG:
    loss = 'sparse_categorical_crossentropy'
    lr, epochs = .1, 6
def build():
    m = keras.Sequential([layers.Input((X.shape[1],)), layers.Dense(len(TOPICS), activation='sigmoid')])
    m.compile(keras.optimizers.Adam(CFG.lr), CFG.loss)
    return m
# %%
model = build()
model.fit(X[:96], Y[:96], epochs=CFG.epochs, batch_size=16, verbose=0)
sub = pd.DataFrame((model.predict(X[96:], verbose=0) > .5).astype(int), columns=TOPICS)
sub.to_csv('submission.csv', index=False)
# %% repair
CFG.loss = 'binary_crossentropy'
model = build()
model.fit(X[:96], Y[:96], epochs=CFG.epochs, batch_size=16, verbose=0)
sub = pd.DataFrame((model.predict(X[96:], verbose=0) > .5).astype(int), columns=TOPICS)
sub.to_csv('submission.csv', index=False)
# %% check
assert (pd.read_csv('submission.csv').values == _y[96:]).mean() > .95 and 'categorical' not in str(model.loss).lower()
