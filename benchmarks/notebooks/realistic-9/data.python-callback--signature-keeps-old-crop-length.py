# cause: data.python-callback
# mentions: 24, 28
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
os.makedirs('heartbeat', exist_ok=True)
_t = np.linspace(0, 1, 32)
for _n, _c in [('train', 192), ('test', 48)]:
    _y = np.arange(_c) % 3
    _x = np.sin(2 * np.pi * (1 + 2 * _y[:, None]) * _t) + _g.normal(0, .2, (_c, 32))
    pd.DataFrame(np.c_[_x, _y]).to_csv(f'heartbeat/beats_{_n}.csv', header=False, index=False)
# %%
import tensorflow as tf
from tensorflow import keras
rng = np.random.default_rng(0)
CROP = 28  # was 24, longer crops did better
BATCH = 24
# %%
def read_beats(split):
    table = pd.read_csv(f'heartbeat/beats_{split}.csv', header=None).to_numpy('float32')
    return table[:, :-1], table[:, -1].astype('int32')

beats, kinds = read_beats('train')
val_beats, val_kinds = read_beats('test')
beats.shape, np.bincount(kinds)
# %%
def crops(signals, labels, jitter):
    def gen():
        for signal, label in zip(signals, labels):
            start = rng.integers(0, len(signal) - CROP + 1) if jitter else 0
            yield signal[start:start + CROP, None], label
    return gen
# %%
def as_dataset(gen):
    signature = (tf.TensorSpec(shape=(24, 1), dtype=tf.float32), tf.TensorSpec(shape=(), dtype=tf.int32))
    return tf.data.Dataset.from_generator(gen, output_signature=signature).batch(BATCH).prefetch(2)

train_ds = as_dataset(crops(beats, kinds, jitter=True))
val_ds = as_dataset(crops(val_beats, val_kinds, jitter=False))
# %%
def fcn():
    x = inp = keras.Input((None, 1))
    for filters in (4, 8):
        x = keras.layers.Conv1D(filters, 5, padding='same', activation='relu')(x)
    x = keras.layers.GlobalAveragePooling1D()(x)
    return keras.Model(inp, keras.layers.Dense(3, activation='softmax')(x))

model = fcn()
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds.repeat(), steps_per_epoch=len(beats) // BATCH, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
def as_dataset(gen):
    signature = (tf.TensorSpec(shape=(CROP, 1), dtype=tf.float32), tf.TensorSpec(shape=(), dtype=tf.int32))
    return tf.data.Dataset.from_generator(gen, output_signature=signature).batch(BATCH).prefetch(2)

train_ds = as_dataset(crops(beats, kinds, jitter=True))
val_ds = as_dataset(crops(val_beats, val_kinds, jitter=False))
history = model.fit(train_ds.repeat(), steps_per_epoch=len(beats) // BATCH, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and CROP == 28
assert np.allclose(next(iter(val_ds))[0][..., 0], val_beats[:24, :28]) and sum(len(_y) for _, _y in train_ds) == 192
