# cause: api.graph-mode
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the unzipped data set
from PIL import Image
_g = np.random.default_rng(2)
for _split, _n in [('train', 10), ('valid', 4)]:
    for _k, _c in enumerate(['blight', 'healthy', 'mildew', 'rust']):
        os.makedirs(f'leaves/{_split}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _g.integers(0, 80, (20, 20, 3)); _a[..., _k % 3] += 90 + 25 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_split}/{_c}/{_c}_{_i:02d}.png')
# %%
for folder in sorted(os.listdir('leaves/train')):
    print(folder, len(os.listdir(os.path.join('leaves/train', folder))))
# %%
CLASSES = sorted(os.listdir('leaves/train'))
label2id = {name: i for i, name in enumerate(CLASSES)}
train_files = sorted(glob.glob('leaves/train/*/*.png')); random.shuffle(train_files)
valid_files = sorted(glob.glob('leaves/valid/*/*.png'))
# %%
def get_label(path):
    return label2id[path.numpy().decode().split('/')[-2]]

def process_path(path):
    img = tf.io.decode_png(tf.io.read_file(path), channels=3)
    img = tf.image.resize(img, (16, 16)) / 255.
    return img, get_label(path)

def make_ds(files):
    return tf.data.Dataset.from_tensor_slices(files).map(process_path, num_parallel_calls=tf.data.AUTOTUNE).batch(8)
# %%
# sanity check
img, label = process_path(tf.constant(train_files[0]))
print(img.shape, CLASSES[label])
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(CLASSES), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds, valid_ds = make_ds(train_files), make_ds(valid_files)
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
def get_label(path):
    return tf.argmax(tf.cast(tf.strings.split(path, '/')[-2] == CLASSES, tf.int32))
train_ds, valid_ds = make_ds(train_files), make_ds(valid_files)
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert np.concatenate([np.ravel(l) for _, l in valid_ds]).tolist() == [0] * 4 + [1] * 4 + [2] * 4 + [3] * 4
