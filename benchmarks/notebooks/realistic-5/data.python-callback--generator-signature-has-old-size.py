# cause: data.python-callback
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the photo folders
from PIL import Image
_r = np.random.default_rng(2)
for _k, _c in enumerate(['sand', 'forest', 'lake']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(16):
        _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i:02d}.jpg')
# %%
SIZE = 16   # was 20
CLASSES = sorted(os.listdir('data'))
paths = list(np.random.permutation(sorted(glob.glob('data/*/*.jpg'))))
# %%
def tiles():
    for p in paths:
        yield np.asarray(Image.open(p).resize((SIZE, SIZE)), 'float32') / 255, CLASSES.index(p.split('/')[1])
ds = tf.data.Dataset.from_generator(tiles, output_signature=(tf.TensorSpec((20, 20, 3), tf.float32), tf.TensorSpec((), tf.int32))).batch(8)
# %%
model = keras.Sequential([layers.Input((None, None, 3)), layers.Conv2D(8, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(ds, epochs=4, verbose=0)
loss, acc = model.evaluate(ds, verbose=0)
# %% repair
ds = tf.data.Dataset.from_generator(tiles, output_signature=(tf.TensorSpec((SIZE, SIZE, 3), tf.float32), tf.TensorSpec((), tf.int32))).batch(8)
history = model.fit(ds, epochs=4, verbose=0)
loss, acc = model.evaluate(ds, verbose=0)
# %% check
assert acc > .9 and len(history.history['loss']) == 4
assert np.concatenate([b[0] for b in ds.take(20)]).shape == (48, 16, 16, 3)
