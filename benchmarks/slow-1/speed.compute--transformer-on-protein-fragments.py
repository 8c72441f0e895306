# cause: speed.compute
# %%
import numpy as np
import tensorflow as tf
import keras
from keras import layers

class Arch:
    length, width, heads, depth = 128, 256, 4, 2

rng = np.random.default_rng(13)
residues = rng.integers(0, 20, (192, Arch.length))
soluble = rng.integers(0, 2, 192).astype('float32')
train = tf.data.Dataset.from_tensor_slices((residues, soluble)).shuffle(192).batch(32)
# %%
def block(x):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(Arch.heads, Arch.width // Arch.heads)(x, x))
    return layers.LayerNormalization()(x + layers.Dense(Arch.width)(layers.Dense(4 * Arch.width, activation='relu')(x)))

tokens = keras.Input((Arch.length,), dtype='int32')
x = layers.Embedding(20, Arch.width)(tokens)
for _ in range(Arch.depth):
    x = block(x)
model = keras.Model(tokens, layers.Dense(1, activation='sigmoid')(layers.GlobalAveragePooling1D()(x)))
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(train, epochs=1, verbose=2)
