# cause: data.bad-image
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
    for _k, _c in enumerate('blight healthy rust'.split()):
        os.makedirs(f'leaves/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_s}/{_c}/{_s}_{_k}{_i:02d}.jpg')
for _p in ['train/rust/img_77.jpg', 'train/blight/img_12.jpg', 'val/healthy/img_3.jpg']:
    with open('leaves/' + _p, 'w') as _o:
        _o.write('<html><body>403 Forbidden</body></html>')
# %%
CLASSES = sorted(os.listdir('leaves/train'))
def list_split(split):
    paths = sorted(glob.glob(f'leaves/{split}/*/*.jpg'))
    return paths, [CLASSES.index(p.split(os.sep)[-2]) for p in paths]
def read(p, y):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(p), 3), (12, 12)) / 255, y
train_ds = tf.data.Dataset.from_tensor_slices(list_split('train')).shuffle(50, seed=0).map(read).batch(6)
val_ds = tf.data.Dataset.from_tensor_slices(list_split('val')).map(read).batch(6)
# %%
model = keras.Sequential([layers.Input((12, 12, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
# %% repair
CLASSES = sorted(os.listdir('leaves/train'))
def list_split(split):
    paths = sorted(glob.glob(f'leaves/{split}/*/*.jpg'))
    paths = [p for p in paths if open(p, 'rb').read(2) == b'\xff\xd8']
    return paths, [CLASSES.index(p.split(os.sep)[-2]) for p in paths]
def read(p, y):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(p), 3), (12, 12)) / 255, y
train_ds = tf.data.Dataset.from_tensor_slices(list_split('train')).shuffle(50, seed=0).map(read).batch(6)
val_ds = tf.data.Dataset.from_tensor_slices(list_split('val')).map(read).batch(6)
model = keras.Sequential([layers.Input((12, 12, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.2), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=4, verbose=0)
# %% check
assert sum(len(y) for _, y in train_ds) == 36 and sum(len(y) for _, y in val_ds) == 12
assert history.history['val_accuracy'][-1] > .9 and len(history.history['loss']) == 4
