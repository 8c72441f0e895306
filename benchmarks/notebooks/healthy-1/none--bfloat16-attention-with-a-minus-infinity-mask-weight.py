# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
keras.mixed_precision.set_global_policy('mixed_bfloat16')
tokens = (rng.integers(0, 12, (64, 1)) + np.arange(7)) % 12
class CausalAttention(layers.Layer):
    def build(self, shape):
        n = shape[1]
        self.qkv = self.add_weight(shape=(shape[-1], 3 * shape[-1]), name='qkv')
        self.causal = self.add_weight(shape=(n, n), initializer='zeros', trainable=False, name='causal')
        self.causal.assign(np.triu(np.full((n, n), -np.inf, 'float32'), 1))
    def call(self, x):
        q, k, v = keras.ops.split(keras.ops.matmul(x, self.qkv), 3, axis=-1)
        scores = keras.ops.einsum('bid,bjd->bij', q, k) / 3 + self.causal
        return x + keras.ops.matmul(keras.ops.softmax(scores), v)
model = keras.Sequential([keras.Input((6,), dtype='int32'), layers.Embedding(12, 8), CausalAttention(), layers.Dense(12, dtype='float32')])
model.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
keras.mixed_precision.set_global_policy('float32')
# %%
history = model.fit(tokens[:, :-1], tokens[:, 1:], epochs=4, batch_size=16, verbose=0)
following = model.predict(tokens[:2, :-1], verbose=0)[:, -1].argmax(-1)
