# cause: data.bad-image
# mentions: Thumbs.db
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
open('leaves/train/healthy/Thumbs.db', 'wb').write(b'\xd0\xcf\x11\xe0' + bytes(200))
open('leaves/train/blight/blight_99.png', 'w').write('<html>404 Not Found</html>')
# %%
files = sorted(glob.glob('leaves/train/*/*'))
names = sorted(os.listdir('leaves/train'))
targets = [names.index(os.path.basename(os.path.dirname(f))) for f in files]
tr_f, va_f, tr_y, va_y = train_test_split(files, targets, test_size=.25, random_state=0)
# %%
def decode(path, label):
    img = tf.image.decode_png(tf.io.read_file(path), channels=3)
    return tf.image.resize(img, (16, 16)) / 255., label
def make_ds(f, y):
    return tf.data.Dataset.from_tensor_slices((f, y)).map(decode).batch(8)
train_ds, val_ds = make_ds(tr_f, tr_y), make_ds(va_f, va_y)
# %%
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
def good(f, y):
    keep = [i for i, p in enumerate(f) if open(p, 'rb').read(4) == b'\x89PNG']
    return [f[i] for i in keep], [y[i] for i in keep]
train_ds, val_ds = make_ds(*good(tr_f, tr_y)), make_ds(*good(va_f, va_y))
model = keras.Sequential([keras.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
_b = [e for d in (train_ds, val_ds) for e in d.unbatch().as_numpy_iterator()]
assert len(history.history['val_loss']) == 2 and len(_b) == len({x.tobytes() for x, y in _b}) == 48
assert all(x.mean((0, 1)).argmax() == y for x, y in _b)
