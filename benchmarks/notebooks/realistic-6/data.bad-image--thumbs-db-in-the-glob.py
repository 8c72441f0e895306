# cause: data.bad-image
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
# stands in for the photo folders
from PIL import Image
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(8):
        _a = rng.integers(0, 60, (16, 16, 3)); _a[..., _k] += 180
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i}.jpg')
open('data/healthy/Thumbs.db', 'wb').write(bytes([208, 207, 17, 224]) + bytes(200))
# %%
paths = sorted(glob.glob('data/*/*'))
meta = pd.DataFrame({'path': paths, 'kind': [p.split('/')[-2] for p in paths]})
meta['y'] = meta.kind.astype('category').cat.codes.astype(int)
# %%
def read(p, y):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(p), channels=3), (16, 16)) / 255., y
ds = tf.data.Dataset.from_tensor_slices((meta.path.tolist(), meta.y.values)).map(read).batch(8)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.GlobalMaxPooling2D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
# %%
history = model.fit(ds, epochs=2, verbose=0)
probs = model.predict_proba(ds)
# %% repair
paths = sorted(glob.glob('data/*/*.jpg'))
meta = pd.DataFrame({'path': paths, 'kind': [p.split('/')[-2] for p in paths]})
meta['y'] = meta.kind.astype('category').cat.codes.astype(int)
def read(p, y):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(p), channels=3), (16, 16)) / 255., y
ds = tf.data.Dataset.from_tensor_slices((meta.path.tolist(), meta.y.values)).map(read).batch(8)
model = keras.Sequential([layers.Input((16, 16, 3)), layers.GlobalMaxPooling2D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')
history = model.fit(ds, epochs=2, verbose=0)
probs = model.predict(ds)
# %% check
assert probs.shape == (24, 3) and len(history.history['loss']) == 2 and len(glob.glob('data/*/*.jpg')) == 24
