# cause: api.misuse
# mentions: validation_split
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
from dataclasses import dataclass

@dataclass
class Settings:
    batch_size: int = 16
    epochs: int = 3
    val_fraction: float = 0.25
    seed: int = 11

cfg = Settings()
keras.utils.set_random_seed(cfg.seed)
# %%
raw = np.load('glyphs.npz')
x_train, y_train = raw['x_train'], raw['y_train']
x_test, y_test = raw['x_test'], raw['y_test']
print(f'{len(x_train)} training glyphs, {len(np.unique(y_train))} classes')
# %%
def normalize_img(image, label):
    return tf.cast(image, tf.float32)[..., None] / 255., label

def to_dataset(x, y):
    return tf.data.Dataset.from_tensor_slices((x, y)).map(normalize_img).batch(cfg.batch_size).prefetch(tf.data.AUTOTUNE)

ds_train = to_dataset(x_train, y_train)
ds_test = to_dataset(x_test, y_test)
# %%
model = keras.Sequential([
    keras.Input((12, 12, 1)),
    keras.layers.Conv2D(4, 3, activation='relu'),
    keras.layers.Flatten(),
    keras.layers.Dense(4, activation='softmax'),
])
model.compile(keras.optimizers.Adam(5e-3), 'sparse_categorical_crossentropy', metrics=['accuracy'])
stopper = keras.callbacks.EarlyStopping(monitor='val_loss', patience=3)
# %%
history = model.fit(ds_train, validation_split=cfg.val_fraction, epochs=cfg.epochs, callbacks=[stopper], verbose=0)
test_loss, test_acc = model.evaluate(ds_test, verbose=0)
print('best val accuracy', max(history.history['val_accuracy']), 'test', test_acc)
# %% repair
history = model.fit(ds_train.take(9), validation_data=ds_train.skip(9), epochs=cfg.epochs, callbacks=[stopper], verbose=0)
test_loss, test_acc = model.evaluate(ds_test, verbose=0)
print('best val accuracy', max(history.history['val_accuracy']), 'test', test_acc)
# %% check
assert len(history.history['val_loss']) == 3 and test_acc > .8
assert int(model.optimizer.iterations) == 27, 'a quarter of the training data must be held out'
