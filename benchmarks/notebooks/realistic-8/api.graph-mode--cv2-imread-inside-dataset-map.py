# cause: api.graph-mode, data.python-callback
# mentions: load_image
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the downloaded data set
from PIL import Image
_r = np.random.default_rng(5)
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    for _s, _n in [('train', 16), ('test', 4)]:
        os.makedirs(f'leaves/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 60 + 60 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_s}/{_c}/{_c}_{_i:02d}.png')
# %%
import cv2
paths = sorted(glob.glob('leaves/train/*/*.png'))
classes = sorted(os.listdir('leaves/train'))
labels = [classes.index(p.split('/')[-2]) for p in paths]
# %%
def load_image(path, label):
    img = cv2.imread(path.numpy().decode())
    img = cv2.cvtColor(img, cv2.COLOR_BGR2RGB)
    img = cv2.resize(img, (16, 16))
    return img.astype('float32') / 255., label
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(classes), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
ds = tf.data.Dataset.from_tensor_slices((paths, labels)).map(load_image).shuffle(48).batch(8)
history = model.fit(ds, epochs=2, verbose=0)
# %% repair
def tf_load(path, label):
    img, label = tf.py_function(load_image, [path, label], [tf.float32, tf.int32])
    return tf.ensure_shape(img, (16, 16, 3)), tf.ensure_shape(label, ())
ds = tf.data.Dataset.from_tensor_slices((paths, labels)).map(tf_load).shuffle(48).batch(8)
history = model.fit(ds, epochs=2, verbose=0)
# %% check
_b = list(ds.unbatch().as_numpy_iterator())
assert len(history.history['loss']) == 2 and len(_b) == 48
assert all(x.shape == (16, 16, 3) and x.max() <= 1.001 and x.mean((0, 1)).argmax() == y for x, y in _b)
