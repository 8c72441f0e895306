# cause: api.keras3, api.misuse
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, math, json, random
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
# %%
import tensorflow as tf
import keras
from keras import layers
def set_seed(seed=2021):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed()
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
from sklearn.datasets import load_digits
digits = load_digits()
x_train, x_test, y_train, y_test = train_test_split(digits.images[:400].astype('float32') / 16, digits.target[:400], test_size=80, random_state=1, stratify=digits.target[:400])
print(x_train.shape, y_train.shape)
# %%
from keras.optimizers import SGD
config = dict(lrate=0.08, momentum=0.8, epochs=3)
def define_model():
    m = keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(32, activation='relu', W_constraint=keras.constraints.MaxNorm(3)), layers.Dense(10, activation='softmax')])
    m.compile(SGD(lr=config['lrate'], momentum=config['momentum'], nesterov=True), 'sparse_categorical_crossentropy', metrics=['accuracy'])
    return m
# %%
model = define_model()
h = model.fit(x_train, y_train, nb_epoch=config['epochs'], batch_size=16, verbose=0)
print('Accuracy: %.2f%%' % (model.evaluate(x_test, y_test, verbose=0)[1] * 100))
# %% repair
from keras.optimizers import SGD
config = dict(lrate=0.08, momentum=0.8, epochs=3)
def define_model():
    m = keras.Sequential([layers.Input((8, 8)), layers.Flatten(), layers.Dense(32, activation='relu', kernel_constraint=keras.constraints.MaxNorm(3)), layers.Dense(10, activation='softmax')])
    m.compile(SGD(learning_rate=config['lrate'], momentum=config['momentum'], nesterov=True), 'sparse_categorical_crossentropy', metrics=['accuracy'])
    return m
model = define_model()
h = model.fit(x_train, y_train, epochs=config['epochs'], batch_size=16, verbose=0)
print('Accuracy: %.2f%%' % (model.evaluate(x_test, y_test, verbose=0)[1] * 100))
# %% check
_o = model.optimizer
assert type(_o).__name__ == 'SGD' and abs(float(_o.learning_rate) - .08) < 1e-6 and _o.nesterov and _o.momentum == .8
assert len(h.history['loss']) == 3 and model.layers[1].kernel_constraint.max_value == 3
