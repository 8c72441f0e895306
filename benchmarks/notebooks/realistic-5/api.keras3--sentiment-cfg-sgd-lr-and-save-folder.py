# cause: api.keras3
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
# stands in for the reviews file
_r = np.random.default_rng(4)
_w = [['awful', 'broken', 'slow', 'refund'], ['great', 'lovely', 'fast', 'perfect']]
_n = 'the item was and very box it arrived this really order price'.split()
_y = _r.permutation(np.arange(160) % 2)
pd.DataFrame({'text': [' '.join(_r.permutation([*_r.choice(_w[k], 3), *_r.choice(_n, _r.integers(1, 6))])) for k in _y], 'label': _y}).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df.sample(3)
# %%
class CFG:
    vocab, length, epochs = 40, 8, 6
    opt_args = dict(lr=.3, momentum=.9, nesterov=True)
    model_path = 'sentiment_model'
# %%
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
tok = Tokenizer(CFG.vocab); tok.fit_on_texts(df.text)
X, y = pad_sequences(tok.texts_to_sequences(df.text), CFG.length), df.label.values
# %%
def train_model():
    m = keras.Sequential([layers.Embedding(CFG.vocab, 8, input_length=CFG.length), layers.GlobalMaxPooling1D(), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.SGD(**CFG.opt_args), 'binary_crossentropy', metrics=['accuracy'])
    m.fit(X[:128], y[:128], epochs=CFG.epochs, batch_size=16, verbose=0)
    m.save(CFG.model_path)
    return m
# %%
model = train_model()
served = keras.models.load_model(CFG.model_path)
loss, acc = served.evaluate(X[128:], y[128:], verbose=0)
# %% repair
CFG.opt_args = dict(learning_rate=.3, momentum=.9, nesterov=True)
CFG.model_path = 'sentiment_model.keras'
model = train_model()
served = keras.models.load_model(CFG.model_path)
loss, acc = served.evaluate(X[128:], y[128:], verbose=0)
# %% check
assert acc > .85 and glob.glob('sentiment_model*') and served is not model
_c = model.optimizer.get_config()
assert abs(_c['learning_rate'] - .3) < 1e-6 and _c['nesterov'] and _c['momentum'] == .9
