# cause: data.uneven-batch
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
# stands in for the unzipped data set
from PIL import Image
_r = np.random.default_rng(5)
for _s, _n in [('train', 12), ('val', 4), ('test', 4)]:
    for _k, _c in enumerate('stop go parking'.split()):
        os.makedirs(f'signs/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
            Image.fromarray(_a.astype('uint8')).save(f'signs/{_s}/{_c}/{_s}_{_k}{_i:02d}.jpg')
for _i, _p in enumerate(sorted(glob.glob('signs/*/*/*.jpg'))):
    Image.open(_p).resize((16 + _i % 5, 18 + _i % 3)).save(_p)
# %%
IMG = 12
names = sorted(os.listdir('signs/train'))
def decode(path):
    label = tf.argmax(tf.strings.split(path, '/')[-2] == names)
    return tf.io.decode_jpeg(tf.io.read_file(path), channels=3), label
def resize(x, y):
    return tf.image.resize(x, (IMG, IMG)) / 255., y
# %%
train_ds = tf.data.Dataset.list_files('signs/train/*/*.jpg', seed=1).map(decode).batch(6).map(resize)
val_ds = tf.data.Dataset.list_files('signs/val/*/*.jpg', shuffle=False).map(decode).batch(6).map(resize)
# %%
model = keras.Sequential([layers.Input((IMG, IMG, 3)), layers.GlobalMaxPooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
# %% repair
train_ds = tf.data.Dataset.list_files('signs/train/*/*.jpg', seed=1).map(decode).map(resize).batch(6)
val_ds = tf.data.Dataset.list_files('signs/val/*/*.jpg', shuffle=False).map(decode).map(resize).batch(6)
model = keras.Sequential([layers.Input((IMG, IMG, 3)), layers.GlobalMaxPooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
# %% check
_x = np.concatenate([x for x, _ in val_ds])
assert _x.shape == (12, 12, 12, 3) and .5 < _x.max() <= 1 and (_x.max(-1) > .3).all(), 'images are resized, not padded'
assert history.history['val_accuracy'][-1] > .9 and int(model.optimizer.iterations) == 24
