# cause: data.bad-image
# mentions: pizza_3.jpg
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(17)
from PIL import Image
for _c in ['pizza', 'sushi']:
    os.makedirs(f'dishes/{_c}')
    for _i in range(12):
        Image.fromarray(_r.integers(0, 255, (18, 18, 3), dtype='uint8')).save(f'dishes/{_c}/{_c}_{_i}.jpg', format='TIFF' if (_c, _i) == ('sushi', 7) else 'JPEG')
with open('dishes/pizza/pizza_3.jpg', 'w') as _f:
    _f.write('<html><body>403 Forbidden</body></html>')
# %%
from sklearn.model_selection import train_test_split
df = pd.DataFrame({'path': sorted(glob.glob('dishes/*/*.jpg'))})
df['label'] = df.path.str.contains('sushi').astype(int)
train_df, val_df = df[~df.path.str.contains('_(?:7|8|9)')], df[df.path.str.contains('_(?:7|8|9)')]
# %%
def read(path, label):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (16, 16)) / 255, label
def to_ds(frame):
    return tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.label.values)).map(read).batch(6)
train_ds, val_ds = to_ds(train_df), to_ds(val_df)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(4, 3), layers.GlobalMaxPooling2D(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
_bad = ['dishes/pizza/pizza_3.jpg', 'dishes/sushi/sushi_7.jpg']
train_df, val_df = train_df[~train_df.path.isin(_bad)], val_df[~val_df.path.isin(_bad)]
def read(path, label):
    return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (16, 16)) / 255, label
def to_ds(frame):
    return tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.label.values)).map(read).batch(6)
train_ds, val_ds = to_ds(train_df), to_ds(val_df)
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert sum(len(b[1]) for b in train_ds) == 17 and sum(len(b[1]) for b in val_ds) in (5, 6)
