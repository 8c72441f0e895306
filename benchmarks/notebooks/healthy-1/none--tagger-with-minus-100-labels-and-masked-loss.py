# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
seqs = [rng.integers(1, 30, n) for n in rng.integers(3, 10, 80)]
X = keras.utils.pad_sequences(seqs, 10, padding='post')
y = keras.utils.pad_sequences([s % 4 for s in seqs], 10, padding='post', value=-100)
class MaskedCrossentropy(keras.losses.SparseCategoricalCrossentropy):
    def call(self, y_true, y_pred):
        keep = tf.not_equal(y_true, -100)
        return super().call(tf.where(keep, y_true, tf.zeros_like(y_true)), y_pred) * tf.cast(keep, y_pred.dtype)
model = keras.Sequential([keras.Input((10,), dtype='int32'), layers.Embedding(30, 8), layers.Conv1D(8, 3, padding='same', activation='relu'), layers.Dense(4)])
model.compile(keras.optimizers.Adam(.03), MaskedCrossentropy(from_logits=True), jit_compile=True)
# %%
history = model.fit(X, y, epochs=4, batch_size=16, verbose=0)
tags = model.predict(X[:16], verbose=0).argmax(-1)
