# cause: data.file-not-found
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
    for _k, _c in enumerate('glass metal paper'.split()):
        os.makedirs(f'waste/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
            Image.fromarray(_a.astype('uint8')).save(f'waste/{_s}/{_c}/{_s}_{_k}{_i:02d}.jpg')
for _s in ['train', 'val']:
    pd.DataFrame([(p[6:].replace('/', '\\'), p.split('/')[2]) for p in sorted(glob.glob(f'waste/{_s}/*/*'))], columns=['file', 'material']).to_csv(f'waste/{_s}.csv', index=False)
# %%
ROOT = 'waste'
tr, va = pd.read_csv(f'{ROOT}/train.csv'), pd.read_csv(f'{ROOT}/val.csv')
name2id = {n: i for i, n in enumerate(sorted(tr.material.unique()))}
# %%
def to_ds(frame):
    ds = tf.data.Dataset.from_tensor_slices(([os.path.join(ROOT, f) for f in frame.file], frame.material.map(name2id).values))
    return ds.map(lambda p, y: (tf.image.resize(tf.image.decode_jpeg(tf.io.read_file(p), 3), (8, 8)) / 255., y)).batch(36)
# %%
model = keras.Sequential([layers.Input((8, 8, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.4), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(to_ds(tr), validation_data=to_ds(va), epochs=6, verbose=0)
# %% repair
def to_ds(frame):
    ds = tf.data.Dataset.from_tensor_slices(([os.path.join(ROOT, f.replace('\\', '/')) for f in frame.file], frame.material.map(name2id).values))
    return ds.map(lambda p, y: (tf.image.resize(tf.image.decode_jpeg(tf.io.read_file(p), 3), (8, 8)) / 255., y)).batch(36)
model = keras.Sequential([layers.Input((8, 8, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.4), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(to_ds(tr), validation_data=to_ds(va), epochs=6, verbose=0)
# %% check
assert len(tr) == 36 and len(va) == 12 and sum(len(y) for _, y in to_ds(va)) == 12 and history.history['val_accuracy'][-1] > .9
