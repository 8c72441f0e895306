# cause: data.bad-image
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
for _k, _c in enumerate(['poppy', 'fern']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(16):
        _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i:02d}.jpg')
open('data/poppy/poppy_16.jpg', 'w').write('<html><body>403 Forbidden</body></html>')
open('data/fern/fern_16.jpg', 'w').write('<!DOCTYPE html><title>Not found</title>')
# %%
files = pd.DataFrame({'path': sorted(glob.glob('data/*/*.jpg'))})
files['label'] = files.path.str.contains('poppy').astype(int)
files = files.sample(frac=1, random_state=0)
# %%
def decode(path, label):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (16, 16)) / 255., label
def make_ds(frame):
    return tf.data.Dataset.from_tensor_slices((frame.path.values, frame.label.values)).map(decode).batch(4)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.1), 'binary_crossentropy', metrics=['accuracy'])
# %%
ds = make_ds(files)
history = model.fit(ds, epochs=5, verbose=0)
files['p_poppy'] = model.predict(ds, verbose=0)[:, 0]
files.to_csv('scored.csv', index=False)
# %% repair
files = files[[open(p, 'rb').read(2) == b'\xff\xd8' for p in files.path]].copy()
ds = make_ds(files)
history = model.fit(ds, epochs=5, verbose=0)
files['p_poppy'] = model.predict(ds, verbose=0)[:, 0]
files.to_csv('scored.csv', index=False)
# %% check
_s = pd.read_csv('scored.csv'); _s = _s[~_s.path.str.endswith('_16.jpg')]
assert len(_s) == 32 and ((_s.p_poppy > .5) == _s.label).all() and len(history.history['loss']) == 5
