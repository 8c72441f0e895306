# cause: api.graph-mode, data.python-callback
# mentions: numpy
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
_r = np.random.default_rng(15)
from scipy.io import wavfile
for _k, _c in enumerate(['robin', 'wren']):
    os.makedirs(f'audio/{_c}')
    for _i in range(8):
        wavfile.write(f'audio/{_c}/{_i}.wav', 8000, (np.sin(np.arange(512) * (.3 + _k)) * 9000 + _r.normal(0, 500, 512)).astype('int16'))
# %%
from scipy import signal
files = sorted(glob.glob('audio/*/*.wav'))
classes = sorted(os.listdir('audio'))
labels = [classes.index(f.split(os.sep)[-2]) for f in files]
# %%
def log_spec(path):
    sr, wav = wavfile.read(path)
    return np.log1p(signal.spectrogram(wav / 32768, sr, nperseg=64, noverlap=0)[2] * 1e4).T.astype('float32')
def load_clip(path, label):
    spec = log_spec(path.numpy().decode())
    return spec, label
def make_ds(files, labels):
    return tf.data.Dataset.from_tensor_slices((files, labels)).map(load_clip, num_parallel_calls=tf.data.AUTOTUNE).batch(4)
print(log_spec(files[0]).shape)
# %%
model = keras.Sequential([layers.Input((8, 33)), layers.Conv1D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(len(classes), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds = make_ds(files, labels)
history = model.fit(train_ds, epochs=2, verbose=0)
# %% repair
def log_spec(path):
    sr, wav = wavfile.read(path)
    return np.log1p(signal.spectrogram(wav / 32768, sr, nperseg=64, noverlap=0)[2] * 1e4).T.astype('float32')
def load_clip(path, label):
    spec = tf.ensure_shape(tf.numpy_function(lambda p: log_spec(p.decode()), [path], tf.float32), (8, 33))
    return spec, label
def make_ds(files, labels):
    return tf.data.Dataset.from_tensor_slices((files, labels)).map(load_clip, num_parallel_calls=tf.data.AUTOTUNE).batch(4)
print(log_spec(files[0]).shape)
train_ds = make_ds(files, labels)
history = model.fit(train_ds, epochs=2, verbose=0)
# %% check
_x = np.concatenate([b[0] for b in train_ds])
assert len(history.history['loss']) == 2 and np.allclose(_x, [log_spec(f) for f in files], atol=1e-5)
