# cause: model.loss-mismatch
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
words = rng.integers(1, 12, (96, 6))
TAGS = ['O', 'LOC', 'ORG']
tag_ids = words % 3
# %%
y = keras.utils.to_categorical(tag_ids, len(TAGS))
print(words.shape, y.shape)
# %%
def build_tagger():
    return keras.Sequential([layers.Input((6,)), layers.Embedding(12, 8), layers.SimpleRNN(12), layers.Dense(len(TAGS), activation='softmax')])
tagger = build_tagger()
tagger.compile(keras.optimizers.Adam(.05), 'categorical_crossentropy')
# %%
history = tagger.fit(words, y, epochs=6, verbose=0)
decoded = [[TAGS[t] for t in row] for row in tagger.predict(words).argmax(-1)]
# %% repair
def build_tagger():
    return keras.Sequential([layers.Input((6,)), layers.Embedding(12, 8), layers.SimpleRNN(12, return_sequences=True), layers.Dense(len(TAGS), activation='softmax')])
tagger = build_tagger()
tagger.compile(keras.optimizers.Adam(.05), 'categorical_crossentropy')
history = tagger.fit(words, y, epochs=6, verbose=0)
decoded = [[TAGS[t] for t in row] for row in tagger.predict(words).argmax(-1)]
# %% check
assert (np.array(decoded) == np.array(TAGS)[tag_ids]).mean() > .9
