# cause: data.file-not-found
# mentions: test_images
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
# stands in for the competition's input folder
from PIL import Image
_g = np.random.default_rng(3)
for _s, _ids in [('train', range(100, 132)), ('test', range(500, 510))]:
    os.makedirs(f'input/steel-defects/{_s}_images', exist_ok=True)
    for _i in _ids:
        Image.fromarray(_g.integers(0, 120 + 120 * (_i % 2), (16, 16, 3)).astype('uint8')).save(f'input/steel-defects/{_s}_images/{_i}.jpg')
pd.DataFrame({'image_id': range(100, 132), 'defect': np.arange(32) % 2}).to_csv('input/steel-defects/train.csv', index=False)
pd.DataFrame({'image_id': range(500, 510), 'defect': 0.}).to_csv('input/steel-defects/sample_submission.csv', index=False)
# %%
BASE = 'input/steel-defects'
train = pd.read_csv(f'{BASE}/train.csv')
sub = pd.read_csv(f'{BASE}/sample_submission.csv')
def format_path(image_id):
    return f'{BASE}/train_images/{image_id}.jpg'
train_paths = train.image_id.apply(format_path).tolist()
test_paths = sub.image_id.apply(format_path).tolist()
# %%
def decode_image(filename, label=None):
    image = tf.cast(tf.image.decode_jpeg(tf.io.read_file(filename), channels=3), tf.float32) / 255.0
    image = tf.image.resize(image, (16, 16))
    return image if label is None else (image, label)
train_dataset = tf.data.Dataset.from_tensor_slices((train_paths, train.defect.values)).map(decode_image).shuffle(64).batch(8)
test_dataset = tf.data.Dataset.from_tensor_slices(test_paths).map(decode_image).batch(8)
# %%
model = keras.Sequential([layers.Input((16, 16, 3)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
model.fit(train_dataset, epochs=2, verbose=0)
_want = model(tf.stack([decode_image(f'{BASE}/test_images/{i}.jpg') for i in sub.image_id])).numpy().ravel()
# %%
probs = model.predict(test_dataset, verbose=1)
sub['defect'] = probs[:, 0]
sub.to_csv('submission.csv', index=False)
# %% repair
test_paths = [f'{BASE}/test_images/{i}.jpg' for i in sub.image_id]
test_dataset = tf.data.Dataset.from_tensor_slices(test_paths).map(decode_image).batch(8)
probs = model.predict(test_dataset, verbose=1)
sub['defect'] = probs[:, 0]
sub.to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').defect, _want, atol=1e-5)
