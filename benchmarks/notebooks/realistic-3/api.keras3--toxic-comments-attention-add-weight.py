# cause: api.keras3, api.misuse
# mentions: add_weight
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(3)
_w = 'you are this edit page article thanks please silly awful'.split()
train = pd.DataFrame({'comment_text': [' '.join(_r.choice(_w, _r.integers(3, 9))) for _ in range(80)]})
train['toxic'] = train.comment_text.str.contains('awful') * 1; train['insult'] = train.comment_text.str.contains('silly') * 1
# %%
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
max_features, maxlen, list_classes = 30, 8, ['toxic', 'insult']
tokenizer = Tokenizer(num_words=max_features)
tokenizer.fit_on_texts(train.comment_text)
X_t = pad_sequences(tokenizer.texts_to_sequences(train.comment_text), maxlen=maxlen)
# %%
from keras import backend as K, initializers, regularizers
class Attention(layers.Layer):
    def __init__(self, W_regularizer=None, **kwargs):
        super(Attention, self).__init__(**kwargs)
        self.init = initializers.get('glorot_uniform')
        self.W_regularizer = regularizers.get(W_regularizer)
    def build(self, input_shape):
        self.W = self.add_weight('att_W', shape=(input_shape[-1], 1), initializer=self.init, regularizer=self.W_regularizer)
        self.b = self.add_weight('att_b', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        a = K.exp(K.tanh(K.dot(x, self.W) + self.b))
        a /= K.sum(a, axis=1, keepdims=True) + K.epsilon()
        return K.sum(x * a, axis=1)
# %%
def get_model():
    inp = layers.Input((maxlen,))
    x = layers.Conv1D(6, 3, padding='same')(layers.Embedding(max_features, 8)(inp))
    model = keras.Model(inp, layers.Dense(2, activation='sigmoid')(Attention(name='att')(x)))
    model.compile('adam', 'binary_crossentropy')
    return model
# %%
model = get_model()
history = model.fit(X_t, train[list_classes].values, epochs=2, verbose=0)
# %% repair
from tensorflow.keras import backend as K, initializers, regularizers
class Attention(layers.Layer):
    def __init__(self, W_regularizer=None, **kwargs):
        super(Attention, self).__init__(**kwargs)
        self.init = initializers.get('glorot_uniform')
        self.W_regularizer = regularizers.get(W_regularizer)
    def build(self, input_shape):
        self.W = self.add_weight(name='att_W', shape=(input_shape[-1], 1), initializer=self.init, regularizer=self.W_regularizer)
        self.b = self.add_weight(name='att_b', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        a = K.exp(K.tanh(K.dot(x, self.W) + self.b))
        a /= K.sum(a, axis=1, keepdims=True) + K.epsilon()
        return K.sum(x * a, axis=1)
model = get_model()
history = model.fit(X_t, train[list_classes].values, epochs=2, verbose=0)
# %% check
assert len(history.history['loss']) == 2
_l = model.get_layer('att'); _x = np.random.rand(2, 8, 6).astype('float32'); _a = np.exp(np.tanh(_x @ _l.W.numpy() + _l.b.numpy()))
assert np.allclose(_l(_x), (_x * _a / _a.sum(1, keepdims=True)).sum(1), atol=1e-4)
