# cause: api.keras3, api.misuse
# mentions: add_weight
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
cancer = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(cancer.data.iloc[:, :10], cancer.target.values, train_size=320, test_size=96, random_state=3)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train).astype('float32')
X_test = scaler.transform(X_test).astype('float32')
# %%
%%writefile ctr_layers.py
import tensorflow as tf

class Linear(tf.keras.layers.Layer):
    def build(self, input_shape):
        self.w = self.add_weight('w', shape=[int(input_shape[-1]), 1], initializer='glorot_uniform')
        self.b = self.add_weight('b', shape=[1], initializer='zeros')
    def call(self, x):
        return tf.matmul(x, self.w) + self.b

class FM(tf.keras.layers.Layer):
    """Second-order interactions."""
    def __init__(self, k, **kwargs):
        super().__init__(**kwargs)
        self.k = k
    def build(self, input_shape):
        self.v = self.add_weight('v', shape=[int(input_shape[-1]), self.k], initializer='random_normal',
                                 regularizer=tf.keras.regularizers.l2(1e-3), trainable=True)
    def call(self, x):
        return 0.5 * tf.reduce_sum(tf.matmul(x, self.v) ** 2 - tf.matmul(x ** 2, self.v ** 2), axis=1, keepdims=True)
# %%
from ctr_layers import Linear, FM
config = dict(k=4, lr=0.03, epochs=3, batch_size=32)

def deep_fm(n_features):
    x = L.Input((n_features,))
    deep = L.Dense(1)(L.Dense(8, activation='relu')(x))
    logit = L.Add()([Linear(name='linear')(x), FM(config['k'], name='fm')(x), deep])
    m = keras.Model(x, L.Activation('sigmoid')(logit))
    m.compile(keras.optimizers.Adam(config['lr']), 'binary_crossentropy', metrics=['accuracy'])
    return m
# %%
model = deep_fm(X_train.shape[1])
h = model.fit(X_train, y_train, validation_data=(X_test, y_test), epochs=config['epochs'], batch_size=config['batch_size'], verbose=0)
# %% repair
import importlib, ctr_layers
Path('ctr_layers.py').write_text(Path('ctr_layers.py').read_text().replace("add_weight('", "add_weight(name='"))
importlib.reload(ctr_layers)
from ctr_layers import Linear, FM
model = deep_fm(X_train.shape[1])
h = model.fit(X_train, y_train, validation_data=(X_test, y_test), epochs=config['epochs'], batch_size=config['batch_size'], verbose=0)
# %% check
assert len(h.history['loss']) == 3 and h.history['val_accuracy'][-1] > .75
assert [tuple(w.shape) for w in model.get_layer('fm').trainable_weights] == [(10, 4)]
assert len(model.get_layer('linear').trainable_weights) == 2 and len(model.losses) == 1
