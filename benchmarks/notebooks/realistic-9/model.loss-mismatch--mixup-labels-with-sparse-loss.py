# cause: model.loss-mismatch
# mentions: sparse_categorical_crossentropy
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_proto = _g.random((4, 12, 12)) > .6
_y = _g.permutation(np.arange(240) % 4)
_x = (_proto[_y] * 180 + _g.integers(0, 70, (240, 12, 12))).astype('uint8')
np.savez('glyphs.npz', x_train=_x[:192], y_train=_y[:192], x_test=_x[192:], y_test=_y[192:])
# %%
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(1)

class CFG:
    n_classes = 4
    batch_size = 24
    epochs = 3
    mixup = 0.3
    loss = 'sparse_categorical_crossentropy'
    metrics = ['sparse_categorical_accuracy']
# %%
npz = np.load('glyphs.npz')
x_train, x_test = (npz[k][..., None].astype('float32') / 255 for k in ('x_train', 'x_test'))
y_train, y_test = npz['y_train'], npz['y_test']
# %%
def one_hot(x, y):
    return x, tf.one_hot(y, CFG.n_classes)

def mixup(x, y):
    lam = tf.random.uniform([], 1 - CFG.mixup, 1)
    return lam * x + (1 - lam) * tf.roll(x, 1, 0), lam * y + (1 - lam) * tf.roll(y, 1, 0)

train_ds = tf.data.Dataset.from_tensor_slices((x_train, y_train)).shuffle(200).batch(CFG.batch_size).map(one_hot).map(mixup)
test_ds = tf.data.Dataset.from_tensor_slices((x_test, y_test)).batch(CFG.batch_size).map(one_hot)
# %%
def get_compiled():
    model = keras.Sequential([layers.Input((12, 12, 1)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(CFG.n_classes, activation='softmax')])
    model.compile(keras.optimizers.Adam(0.01), CFG.loss, metrics=CFG.metrics)
    return model
# %%
model = get_compiled()
history = model.fit(train_ds, validation_data=test_ds, epochs=CFG.epochs, verbose=0)
final_loss, final_acc = model.evaluate(test_ds, verbose=0)
# %% repair
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(1)

class CFG:
    n_classes = 4
    batch_size = 24
    epochs = 3
    mixup = 0.3
    loss = 'categorical_crossentropy'
    metrics = ['categorical_accuracy']
model = get_compiled()
history = model.fit(train_ds, validation_data=test_ds, epochs=CFG.epochs, verbose=0)
final_loss, final_acc = model.evaluate(test_ds, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3 and final_acc > .85
assert abs(final_acc - (model.predict(x_test, verbose=0).argmax(1) == y_test).mean()) < 1e-4
_y = np.concatenate([_b for _, _b in train_ds])
assert _y.ndim == 2 and ((_y > 0) & (_y < 1)).any(), 'the mixed labels are gone'
