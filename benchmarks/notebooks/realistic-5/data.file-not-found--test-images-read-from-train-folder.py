# cause: data.file-not-found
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
from PIL import Image
_r = np.random.default_rng(0)
for _s, _n in (('train', 32), ('test', 10)):
    os.makedirs(f'input/{_s}_images', exist_ok=True)
    for _i in range(_n):
        Image.fromarray((_r.integers(0, 60, (12, 12, 3)) + [170 * (_i % 2), 0, 170 * (1 - _i % 2)]).astype('uint8')).save(f'input/{_s}_images/{_s[:2]}{_i:03d}.png')
pd.DataFrame({'image': [f'tr{i:03d}.png' for i in range(32)], 'cactus': np.arange(32) % 2}).to_csv('input/train.csv', index=False)
pd.DataFrame({'image': [f'te{i:03d}.png' for i in range(10)], 'cactus': .5}).to_csv('input/sample_submission.csv', index=False)
# %%
class CFG:
    image_dir = 'input/train_images/'
    batch = 8
train, sub = pd.read_csv('input/train.csv'), pd.read_csv('input/sample_submission.csv')
# %%
def read(path):
    return tf.cast(tf.io.decode_png(tf.io.read_file(path), 3), tf.float32) / 255.
def build_dataset(frame, labelled=True):
    ds = tf.data.Dataset.from_tensor_slices((CFG.image_dir + frame.image).tolist()).map(read)
    if labelled:
        ds = tf.data.Dataset.zip((ds, tf.data.Dataset.from_tensor_slices(frame.cactus.values)))
    return ds.batch(CFG.batch)
# %%
model = keras.Sequential([layers.Input((12, 12, 3)), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.2), 'binary_crossentropy')
# %%
history = model.fit(build_dataset(train), epochs=5, verbose=0)
sub['cactus'] = model.predict(build_dataset(sub, labelled=False), verbose=0)[:, 0]
sub.to_csv('submission.csv', index=False)
# %% repair
test_ds = tf.data.Dataset.from_tensor_slices(('input/test_images/' + sub.image).tolist()).map(read).batch(CFG.batch)
sub['cactus'] = model.predict(test_ds, verbose=0)[:, 0]
sub.to_csv('submission.csv', index=False)
# %% check
assert ((pd.read_csv('submission.csv').cactus > .5) == np.arange(10) % 2).all() and len(os.listdir('input/train_images')) == 32
