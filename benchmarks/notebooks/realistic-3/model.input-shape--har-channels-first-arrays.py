# cause: model.input-shape
# mentions: 24
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(30)
os.makedirs('har')
for _s, _n in [('train', 48), ('test', 12)]:
    for _a in 'xyz':
        np.savetxt(f'har/body_acc_{_a}_{_s}.txt', _r.normal(size=(_n, 24)))
    np.savetxt(f'har/y_{_s}.txt', _r.integers(0, 4, _n), fmt='%d')
# %%
N_STEPS, N_SIGNALS = 24, 3
def load_group(split):
    signals = [np.loadtxt(f'har/body_acc_{a}_{split}.txt') for a in 'xyz']
    return np.stack(signals, axis=1), np.loadtxt(f'har/y_{split}.txt', dtype=int)
trainX, trainy = load_group('train')
testX, testy = load_group('test')
# %%
def evaluate_model(trainX, trainy, testX, testy):
    model = keras.Sequential([layers.Input((N_STEPS, N_SIGNALS)), layers.Conv1D(6, 5, activation='relu'), layers.MaxPooling1D(2), layers.Flatten(), layers.Dense(4, activation='softmax')])
    model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
    model.fit(trainX, trainy, epochs=2, verbose=0)
    return model, model.evaluate(testX, testy, verbose=0)
# %%
model, (loss, acc) = evaluate_model(trainX, trainy, testX, testy)
print('>#1: %.3f' % (acc * 100))
# %% repair
N_STEPS, N_SIGNALS = 24, 3
def load_group(split):
    signals = [np.loadtxt(f'har/body_acc_{a}_{split}.txt') for a in 'xyz']
    return np.stack(signals, axis=-1), np.loadtxt(f'har/y_{split}.txt', dtype=int)
trainX, trainy = load_group('train')
testX, testy = load_group('test')
model, (loss, acc) = evaluate_model(trainX, trainy, testX, testy)
print('>#1: %.3f' % (acc * 100))
# %% check
_x = np.dstack([np.loadtxt(f'har/body_acc_{a}_test.txt') for a in 'xyz'])
assert abs(loss - float(np.mean(keras.losses.sparse_categorical_crossentropy(testy, model(_x))))) < 1e-4, 'the axes were reshaped, not swapped'
