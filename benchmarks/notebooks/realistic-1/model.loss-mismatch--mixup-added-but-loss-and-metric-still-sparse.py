# cause: model.loss-mismatch
# mentions: categorical_crossentropy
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
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
class CFG:
    classes = 10
    bs = 40
    epochs = 4
    mixup = True

def one_hot(img, label):
    return img, tf.one_hot(label, CFG.classes)

def mixup(imgs, labels):
    lam = tf.random.uniform([], 0.7, 0.95)
    return lam * imgs + (1 - lam) * tf.roll(imgs, 1, 0), lam * labels + (1 - lam) * tf.roll(labels, 1, 0)

def make_ds(x, y, training):
    ds = tf.data.Dataset.from_tensor_slices((x, y)).map(one_hot).batch(CFG.bs)
    if training and CFG.mixup:
        ds = ds.map(mixup)
    return ds.prefetch(AUTO)
ds_train, ds_valid = make_ds(X_train, y_train, True), make_ds(X_val, y_val, False)
# %%
def get_model():
    m = keras.Sequential([L.Input((8, 8, 1)), L.Flatten(), L.Dense(32, activation='gelu'), L.Dense(CFG.classes)])
    m.compile(optimizer=keras.optimizers.Adam(0.02),
              loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
              metrics=[keras.metrics.SparseCategoricalAccuracy(name='acc')])
    return m
# %%
model = get_model()
history = model.fit(ds_train, validation_data=ds_valid, epochs=CFG.epochs, verbose=0)
print('best val acc', max(history.history['val_acc']))
# %% repair
def get_model():
    m = keras.Sequential([L.Input((8, 8, 1)), L.Flatten(), L.Dense(32, activation='gelu'), L.Dense(CFG.classes)])
    m.compile(optimizer=keras.optimizers.Adam(0.02),
              loss=keras.losses.CategoricalCrossentropy(from_logits=True),
              metrics=[keras.metrics.CategoricalAccuracy(name='acc')])
    return m
model = get_model()
history = model.fit(ds_train, validation_data=ds_valid, epochs=CFG.epochs, verbose=0)
print('best val acc', max(history.history['val_acc']))
# %% check
_z = np.asarray(model(X_val)); _lp = np.asarray(tf.nn.log_softmax(_z))
assert len(history.history['loss']) == 4 and abs(history.history['val_acc'][-1] - (_z.argmax(1) == y_val).mean()) < 1e-5
assert abs(history.history['val_loss'][-1] + _lp[np.arange(80), y_val].mean()) < 1e-3
_y = np.asarray(next(iter(ds_train))[1]); assert _y.shape == (40, 10) and ((_y > 0) & (_y < 1)).any(), 'mixup is gone'
