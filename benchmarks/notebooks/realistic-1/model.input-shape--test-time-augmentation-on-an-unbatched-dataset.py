# cause: model.input-shape
# mentions: batch
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
BATCH_SIZE = 32
TTA = 2
def jitter(img):
    return img + tf.random.normal(tf.shape(img), stddev=0.01)

def get_training_dataset():
    ds = tf.data.Dataset.from_tensor_slices((X_train, y_train))
    return ds.map(lambda i, l: (jitter(i), l)).shuffle(320).batch(BATCH_SIZE).prefetch(AUTO)

def get_test_dataset(images, augment=False):
    ds = tf.data.Dataset.from_tensor_slices(images)
    if augment:
        ds = ds.map(jitter)
    return ds.prefetch(AUTO)
# %%
model = keras.Sequential([L.Input((8, 8, 1)), L.Conv2D(6, 3, activation='relu'), L.Flatten(), L.Dense(10, activation='softmax')])
model.compile(keras.optimizers.Adam(0.02), 'sparse_categorical_crossentropy')
model.fit(get_training_dataset(), epochs=3, verbose=0)
_want = model(X_val).numpy()
# %%
probs = model.predict(get_test_dataset(X_val), verbose=0)
for _ in range(TTA):
    probs += model.predict(get_test_dataset(X_val, augment=True), verbose=0)
probs /= TTA + 1
pd.DataFrame({'ImageId': np.arange(1, len(probs) + 1), 'Label': probs.argmax(1)}).to_csv('submission.csv', index=False)
# %% repair
BATCH_SIZE = 32
TTA = 2
def jitter(img):
    return img + tf.random.normal(tf.shape(img), stddev=0.01)

def get_training_dataset():
    ds = tf.data.Dataset.from_tensor_slices((X_train, y_train))
    return ds.map(lambda i, l: (jitter(i), l)).shuffle(320).batch(BATCH_SIZE).prefetch(AUTO)

def get_test_dataset(images, augment=False):
    ds = tf.data.Dataset.from_tensor_slices(images)
    if augment:
        ds = ds.map(jitter)
    return ds.batch(BATCH_SIZE).prefetch(AUTO)
probs = model.predict(get_test_dataset(X_val), verbose=0)
for _ in range(TTA):
    probs += model.predict(get_test_dataset(X_val, augment=True), verbose=0)
probs /= TTA + 1
pd.DataFrame({'ImageId': np.arange(1, len(probs) + 1), 'Label': probs.argmax(1)}).to_csv('submission.csv', index=False)
# %% check
assert probs.shape == (80, 10) and 1e-6 < np.abs(probs - _want).max() < .1
assert len(pd.read_csv('submission.csv')) == 80 and np.allclose(model(X_val), _want, atol=1e-5)
