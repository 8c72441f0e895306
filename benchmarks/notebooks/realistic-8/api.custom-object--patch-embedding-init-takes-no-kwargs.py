# cause: api.custom-object, api.keras3
# mentions: RowEmbedding
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400], digits.target[:400], test_size=80, random_state=1)
x_train, x_test = x_train.astype('float32') / 16, x_test.astype('float32') / 16
print(x_train.shape, y_train.shape)
# %%
class RowEmbedding(layers.Layer):
    def __init__(self, dim):
        super().__init__()
        self.dim = dim
        self.proj = layers.Dense(dim)
    def call(self, x):
        return tf.nn.gelu(self.proj(x))
    def get_config(self):
        return {**super().get_config(), 'dim': self.dim}
# %%
inputs = keras.Input((8, 8))
model = keras.Model(inputs, layers.Dense(10, activation='softmax')(layers.Flatten()(RowEmbedding(6)(inputs))))
model.compile('adam', 'sparse_categorical_crossentropy')
model.fit(x_train, y_train, epochs=2, verbose=0)
model.save('rows.keras')
_want = model(x_test).numpy()
del model
# %%
restored = keras.models.load_model('rows.keras')
probs = restored.predict(x_test, verbose=0)
# %% repair
class RowEmbedding(layers.Layer):
    def __init__(self, dim, **kwargs):
        super().__init__(**kwargs)
        self.dim = dim
        self.proj = layers.Dense(dim)
    def call(self, x):
        return tf.nn.gelu(self.proj(x))
    def get_config(self):
        return {**super().get_config(), 'dim': self.dim}
restored = keras.models.load_model('rows.keras', custom_objects={'RowEmbedding': RowEmbedding})
probs = restored.predict(x_test, verbose=0)
# %% check
assert np.allclose(probs, _want, atol=1e-5)
