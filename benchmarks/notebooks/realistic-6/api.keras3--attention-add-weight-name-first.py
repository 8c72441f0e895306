# cause: api.keras3
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
_w = [['awful', 'broken', 'late', 'refund'], ['great', 'lovely', 'fast', 'perfect']]
df = pd.DataFrame([{'text': ' '.join(['it', 'was'] + list(rng.choice(_w[i % 2], rng.integers(2, 7)))), 'label': i % 2} for i in range(96)])
df.head()
# %%
vec = layers.TextVectorization(output_sequence_length=8)
vec.adapt(df.text.tolist())
seqs = vec(df.text.tolist()).numpy()
# %%
class AttentionPool(layers.Layer):
    def build(self, input_shape):
        self.w = self.add_weight('att_w', shape=(input_shape[-1], 1), initializer='glorot_uniform')
        self.b = self.add_weight('att_b', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        score = tf.nn.softmax(tf.tanh(tf.matmul(x, self.w) + self.b), axis=1)
        return tf.reduce_sum(x * score, axis=1)
# %%
def build():
    inp = layers.Input((8,))
    x = AttentionPool(name='pool')(layers.Embedding(vec.vocabulary_size(), 6)(inp))
    return keras.Model(inp, layers.Dense(1, activation='sigmoid')(x))
# %%
model = build()
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(seqs, df.label.values, epochs=6, verbose=0)
loss, acc = model.evaluate(seqs, df.label.values)
# %% repair
class AttentionPool(layers.Layer):
    def build(self, input_shape):
        self.w = self.add_weight(name='att_w', shape=(input_shape[-1], 1), initializer='glorot_uniform')
        self.b = self.add_weight(name='att_b', shape=(input_shape[1], 1), initializer='zeros')
    def call(self, x):
        score = tf.nn.softmax(tf.tanh(tf.matmul(x, self.w) + self.b), axis=1)
        return tf.reduce_sum(x * score, axis=1)
def build():
    inp = layers.Input((8,))
    x = AttentionPool(name='pool')(layers.Embedding(vec.vocabulary_size(), 6)(inp))
    return keras.Model(inp, layers.Dense(1, activation='sigmoid')(x))
model = build()
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
model.fit(seqs, df.label.values, epochs=6, verbose=0)
loss, acc = model.evaluate(seqs, df.label.values)
# %% check
assert acc > .9 and [tuple(w.shape) for w in model.get_layer('pool').trainable_weights] == [(6, 1), (8, 1)]
