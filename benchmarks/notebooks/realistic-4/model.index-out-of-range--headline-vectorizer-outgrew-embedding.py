# cause: model.index-out-of-range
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
# stands in for the scraped file
_r = np.random.default_rng(2)
_w = [s.split() for s in ['goal match coach league', 'stocks bank rates profit', 'rocket orbit lunar probe']]
_f = 'the a it was is very my this and today again really'.split()
_y = _r.integers(0, len(_w), 180)
df = pd.DataFrame({'text': [' '.join(_r.permutation(list(_r.choice(_w[k], 3)) + list(_r.choice(_f, _r.integers(1, 6))))) for k in _y], 'label': _y})
df.head()
# %%
MAX_TOKENS, SEQ = 40, 8
vec = layers.TextVectorization(max_tokens=MAX_TOKENS, output_sequence_length=SEQ)
vec.adapt(df.text.tolist())
X = vec(df.text.tolist()).numpy()
_X = X.copy()
# %%
class TopicNet(keras.Model):
    def __init__(self, vocab_size, dim, n_out):
        super().__init__()
        self.emb = layers.Embedding(vocab_size, dim)
        self.pool, self.out = layers.GlobalAveragePooling1D(), layers.Dense(n_out, activation='softmax')
    def call(self, x):
        return self.out(self.pool(self.emb(x)))
# %%
model = TopicNet(SEQ, 6, df.label.nunique())
model.compile(keras.optimizers.Adam(.06), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X, df.label.values, validation_split=.2, epochs=6, verbose=0)
# %% repair
model = TopicNet(MAX_TOKENS, 6, df.label.nunique())
model.compile(keras.optimizers.Adam(.06), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X, df.label.values, validation_split=.2, epochs=6, verbose=0)
# %% check
assert np.array_equal(X, _X) and model.emb.input_dim > _X.max() and model.emb.output_dim == 6 and history.history['val_accuracy'][-1] > .9
