# cause: api.graph-mode
# mentions: split
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
from PIL import Image
_rows = []
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    os.makedirs(f'leaves/{_c}', exist_ok=True)
    for _i in range(14):
        _a = _g.integers(0, 50, (28, 28, 3)) + 35 * _k
        _a[..., _k] += 120
        Image.fromarray(_a.astype('uint8')).save(f'leaves/{_c}/{_c}_{_i:02d}.jpg')
        _rows.append((f'{_c}/{_c}_{_i:02d}.jpg', _c))
pd.DataFrame(_rows, columns=['file', 'disease']).sample(frac=1, random_state=3).to_csv('leaf_labels.csv', index=False)
# %%
import glob, random
import tensorflow as tf
AUTOTUNE = tf.data.AUTOTUNE
SIZE = (16, 16)
random.seed(0)
# %%
files = sorted(glob.glob('leaves/*/*.jpg'))
random.shuffle(files)
CLASSES = sorted(os.listdir('leaves'))
train_files, val_files = files[:32], files[32:]
print(len(files), CLASSES)
# %%
def get_label(path):
    folder = path.split('/')[-2]
    return CLASSES.index(folder)

def load_image(path):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, SIZE) / 255.0

def process_path(path):
    return load_image(path), get_label(path)
# %%
# sanity check
img, lab = process_path(files[0])
print(files[0], img.shape, lab)
# %%
cnn = tf.keras.Sequential([
    tf.keras.Input(SIZE + (3,)),
    tf.keras.layers.SeparableConv2D(6, 3, activation='relu'),
    tf.keras.layers.GlobalAveragePooling2D(),
    tf.keras.layers.Dense(len(CLASSES)),
])
cnn.compile('adam', tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
# %%
train_ds = tf.data.Dataset.from_tensor_slices(train_files).map(process_path, num_parallel_calls=AUTOTUNE).shuffle(32).batch(8)
val_ds = tf.data.Dataset.from_tensor_slices(val_files).map(process_path, num_parallel_calls=AUTOTUNE).batch(8)
history = cnn.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
def get_label(path):
    folder = tf.strings.split(path, '/')[-2]
    return tf.argmax(tf.cast(folder == CLASSES, tf.int32))

def load_image(path):
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, SIZE) / 255.0

def process_path(path):
    return load_image(path), get_label(path)
train_ds = tf.data.Dataset.from_tensor_slices(train_files).map(process_path, num_parallel_calls=AUTOTUNE).shuffle(32).batch(8)
val_ds = tf.data.Dataset.from_tensor_slices(val_files).map(process_path, num_parallel_calls=AUTOTUNE).batch(8)
history = cnn.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and sum(len(_y) for _, _y in train_ds) == 32
assert [int(_v) for _, _y in val_ds for _v in _y] == [CLASSES.index(_p.split('/')[-2]) for _p in val_files]
