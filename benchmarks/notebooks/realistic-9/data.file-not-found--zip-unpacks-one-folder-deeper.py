# cause: data.file-not-found
# mentions: plant-disease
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
import shutil
shutil.make_archive('plant-disease', 'zip', '.', 'leaves')
shutil.rmtree('leaves')
# %%
import zipfile
import tensorflow as tf
from tensorflow.keras import layers
with zipfile.ZipFile('plant-disease.zip') as z:
    z.extractall('data/plant-disease')
print('Done')
# %%
DATA_DIR = 'data/plant-disease'
IMG = 16
BATCH = 7
# %%
df = pd.read_csv('leaf_labels.csv')
df['filepath'] = DATA_DIR + '/' + df['file']
onehot = pd.get_dummies(df['disease']).astype('float32')
df.head()
# %%
def preprocess(filepath, label):
    image = tf.io.read_file(filepath)
    image = tf.image.decode_jpeg(image, channels=3)
    image = tf.image.convert_image_dtype(image, tf.float32)
    return tf.image.resize(image, [IMG, IMG]), label
# %%
full = tf.data.Dataset.from_tensor_slices((df['filepath'].tolist(), onehot.values)).map(preprocess)
train_data = full.take(35).shuffle(35).batch(BATCH)
valid_data = full.skip(35).batch(BATCH)
train_data.element_spec
# %%
model = tf.keras.Sequential([
    layers.Input((IMG, IMG, 3)),
    layers.Conv2D(4, 3, strides=2, activation='relu'),
    layers.Flatten(),
    layers.Dense(onehot.shape[1], activation='softmax'),
])
model.compile(optimizer='nadam', loss='categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_data, validation_data=valid_data, epochs=2, verbose=0)
# %% repair
DATA_DIR = 'data/plant-disease/leaves'
IMG = 16
BATCH = 7
df = pd.read_csv('leaf_labels.csv')
df['filepath'] = DATA_DIR + '/' + df['file']
onehot = pd.get_dummies(df['disease']).astype('float32')
df.head()
full = tf.data.Dataset.from_tensor_slices((df['filepath'].tolist(), onehot.values)).map(preprocess)
train_data = full.take(35).shuffle(35).batch(BATCH)
valid_data = full.skip(35).batch(BATCH)
train_data.element_spec
history = model.fit(train_data, validation_data=valid_data, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert sum(len(_y) for _, _y in train_data) == 35 and np.array_equal(next(iter(valid_data))[1], onehot.values[35:])
