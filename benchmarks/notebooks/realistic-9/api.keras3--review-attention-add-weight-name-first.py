# cause: api.keras3, api.misuse
# mentions: add_weight
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_filler = 'the a this phone case battery screen cable box was is really quite very after week month price size colour delivery charger sound button strap fit and but it my'.split()
_mood = [['awful', 'broken', 'refund'], ['great', 'perfect', 'love']]
_y = _g.integers(0, 2, 180)
pd.DataFrame({'review': [' '.join(_g.permutation(list(_g.choice(_filler, _g.integers(3, 11))) + list(_g.choice(_mood[_k], 2)))) for _k in _y], 'liked': _y}).to_csv('reviews.csv', index=False)
# %%
import keras
from keras import backend as K
from keras.layers import Layer, Input, Embedding, Bidirectional, SimpleRNN, Dense
from keras.models import Model
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
# %%
max_features = 60  # how many unique words to use
maxlen = 12        # max number of words in a review
embed_size = 8
# %%
data = pd.read_csv('reviews.csv')
tok = Tokenizer(num_words=max_features)
tok.fit_on_texts(list(data['review']))
train_X = pad_sequences(tok.texts_to_sequences(data['review']), maxlen=maxlen)
train_y = data['liked'].values
# %%
class Attention(Layer):
    def build(self, input_shape):
        self.W = self.add_weight('att_weight', shape=(input_shape[-1], 1), initializer='normal')
        self.b = self.add_weight('att_bias', shape=(input_shape[1], 1), initializer='zeros')
        super(Attention, self).build(input_shape)

    def call(self, x):
        e = K.tanh(K.dot(x, self.W) + self.b)
        a = K.softmax(e, axis=1)
        return K.sum(x * a, axis=1)

    def compute_output_shape(self, input_shape):
        return input_shape[0], input_shape[-1]
# %%
def model_rnn_atten():
    inp = Input(shape=(maxlen,))
    x = Embedding(max_features, embed_size)(inp)
    x = Bidirectional(SimpleRNN(4, return_sequences=True))(x)
    x = Attention(name='attention')(x)
    model = Model(inputs=inp, outputs=Dense(1, activation='sigmoid')(x))
    model.compile(loss='binary_crossentropy', optimizer='adam', metrics=['accuracy'])
    return model
# %%
model = model_rnn_atten()
hist = model.fit(train_X, train_y, batch_size=32, epochs=2, validation_split=0.1, verbose=0)
# %% repair
import keras
from tensorflow.keras import backend as K
from keras.layers import Layer, Input, Embedding, Bidirectional, SimpleRNN, Dense
from keras.models import Model
from tensorflow.keras.preprocessing.text import Tokenizer
from tensorflow.keras.preprocessing.sequence import pad_sequences
class Attention(Layer):
    def build(self, input_shape):
        self.W = self.add_weight(name='att_weight', shape=(input_shape[-1], 1), initializer='normal')
        self.b = self.add_weight(name='att_bias', shape=(input_shape[1], 1), initializer='zeros')
        super(Attention, self).build(input_shape)

    def call(self, x):
        e = K.tanh(K.dot(x, self.W) + self.b)
        a = K.softmax(e, axis=1)
        return K.sum(x * a, axis=1)

    def compute_output_shape(self, input_shape):
        return input_shape[0], input_shape[-1]
model = model_rnn_atten()
hist = model.fit(train_X, train_y, batch_size=32, epochs=2, validation_split=0.1, verbose=0)
# %% check
assert len(hist.history['val_loss']) == 2
_l = model.get_layer('attention'); _w, _b = _l.get_weights()
_x = np.random.default_rng(0).normal(size=(2, 12, 8)).astype('float32'); _e = np.exp(np.tanh(_x @ _w + _b))
assert np.allclose(_l(_x), (_x * _e / _e.sum(1, keepdims=True)).sum(1), atol=1e-4), 'the attention computes something else'
