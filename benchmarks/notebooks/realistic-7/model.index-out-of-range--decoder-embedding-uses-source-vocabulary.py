# cause: model.index-out-of-range
# mentions: Embedding
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the sentence pairs
_r = np.random.default_rng(0)
_ids = _r.integers(0, 8, (64, 4))
pairs = pd.DataFrame({'eng': [' '.join(f'en{i}' for i in s) for s in _ids], 'deu': ['sos ' + ' '.join(f'de{i}{"ab"[j % 2]}' for j, i in enumerate(s)) + ' eos' for s in _ids]})
# %%
from tensorflow.keras.preprocessing.text import Tokenizer
def tokenize(lines):
    tok = Tokenizer()
    tok.fit_on_texts(lines)
    return np.array(tok.texts_to_sequences(lines)), len(tok.word_index) + 1
src, eng_vocab = tokenize(pairs.eng)
tgt, deu_vocab = tokenize(pairs.deu)
print('English', eng_vocab, 'German', deu_vocab)
# %%
latent_dim = 8
encoder_inputs = Input(shape=(None,))
enc_emb = Embedding(eng_vocab, latent_dim, name='enc_emb')(encoder_inputs)
_, state = SimpleRNN(latent_dim, return_state=True)(enc_emb)
decoder_inputs = Input(shape=(None,))
dec_emb = Embedding(eng_vocab, latent_dim, name='dec_emb')(decoder_inputs)
dec = SimpleRNN(latent_dim, return_sequences=True)(dec_emb, initial_state=state)
model = Model([encoder_inputs, decoder_inputs], Dense(deu_vocab, activation='softmax')(dec))
model.compile('rmsprop', 'sparse_categorical_crossentropy')
# %%
history = model.fit([src, tgt[:, :-1]], tgt[:, 1:], batch_size=16, epochs=2, verbose=0)
# %% repair
latent_dim = 8
encoder_inputs = Input(shape=(None,))
enc_emb = Embedding(eng_vocab, latent_dim, name='enc_emb')(encoder_inputs)
_, state = SimpleRNN(latent_dim, return_state=True)(enc_emb)
decoder_inputs = Input(shape=(None,))
dec_emb = Embedding(deu_vocab, latent_dim, name='dec_emb')(decoder_inputs)
dec = SimpleRNN(latent_dim, return_sequences=True)(dec_emb, initial_state=state)
model = Model([encoder_inputs, decoder_inputs], Dense(deu_vocab, activation='softmax')(dec))
model.compile('rmsprop', 'sparse_categorical_crossentropy')
history = model.fit([src, tgt[:, :-1]], tgt[:, 1:], batch_size=16, epochs=2, verbose=0)
# %% check
assert len(history.history['loss']) == 2 and np.isfinite(history.history['loss']).all()
assert tgt.max() == 18 and model.get_layer('dec_emb').input_dim >= 19 and model.output_shape[-1] >= 19
