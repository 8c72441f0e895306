# cause: api.keras3, api.misuse
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
inp = keras.Input((8, 8), name='img')
x = layers.Flatten(name='flat')(inp)
x = layers.Dense(6, activation='relu', name='code')(x)
ae = keras.Model(inp, layers.Reshape((8, 8), name='out')(layers.Dense(64, activation='sigmoid', name='dec')(x)))
ae.compile('adam', 'mse')
ae.fit(x_train, x_train, epochs=2, verbose=0)
_w = ae.get_weights()
# %%
rows = [(l.name, l.output_shape, l.count_params()) for l in ae.layers[1:]]
table = pd.DataFrame(rows, columns=['layer', 'shape', 'params'])
code_dim = ae.get_layer('code').output_shape[-1]
codes = pd.DataFrame(keras.Model(ae.input, ae.get_layer('code').output).predict(x_test, verbose=0), columns=[f'z{i}' for i in range(code_dim)])
# %% repair
rows = [(l.name, l.output.shape, l.count_params()) for l in ae.layers[1:]]
table = pd.DataFrame(rows, columns=['layer', 'shape', 'params'])
code_dim = ae.get_layer('code').output.shape[-1]
codes = pd.DataFrame(keras.Model(ae.input, ae.get_layer('code').output).predict(x_test, verbose=0), columns=[f'z{i}' for i in range(code_dim)])
# %% check
assert [tuple(s) for s in table['shape']] == [(None, 64), (None, 6), (None, 64), (None, 8, 8)]
assert np.allclose(codes, np.maximum(x_test.reshape(80, -1) @ _w[0] + _w[1], 0), atol=1e-4)
