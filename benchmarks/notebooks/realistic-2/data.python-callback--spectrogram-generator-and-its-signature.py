# cause: data.python-callback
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
os.makedirs('clips', exist_ok=True)
_g = np.random.default_rng(0)
for _i in range(32):
    np.save(f'clips/{_i}.npy', (np.sin(np.arange(256) * (.3 + .6 * (_i % 3))) + _g.normal(0, .2, 256)).astype('float32'))
meta = pd.DataFrame({'clip_id': range(32), 'call_type': np.arange(32) % 3})
# %%
from scipy import signal
class CFG:
    n_fft = 32
    n_classes = 3
    batch_size = 8
def to_spec(wave):
    _, _, s = signal.spectrogram(wave, nperseg=CFG.n_fft, noverlap=0)
    return np.log1p(s).astype('float32')
print(to_spec(np.load('clips/0.npy')).shape)
# %%
def sample_generator(frame):
    def gen():
        for row in frame.itertuples():
            yield to_spec(np.load(f'clips/{row.clip_id}.npy')), row.call_type
    return gen

def make_dataset(frame):
    ds = tf.data.Dataset.from_generator(sample_generator(frame), output_signature=(
        tf.TensorSpec(shape=(17, 8, 1), dtype=tf.float32),
        tf.TensorSpec(shape=(), dtype=tf.int32)))
    return ds.batch(CFG.batch_size).prefetch(1)
train_ds, valid_ds = make_dataset(meta[:24]), make_dataset(meta[24:])
# %%
model = keras.Sequential([layers.Input((17, 8, 1)), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(CFG.n_classes, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
def sample_generator(frame):
    def gen():
        for row in frame.itertuples():
            yield to_spec(np.load(f'clips/{row.clip_id}.npy'))[..., None], row.call_type
    return gen

def make_dataset(frame):
    ds = tf.data.Dataset.from_generator(sample_generator(frame), output_signature=(
        tf.TensorSpec(shape=(17, 8, 1), dtype=tf.float32),
        tf.TensorSpec(shape=(), dtype=tf.int32)))
    return ds.batch(CFG.batch_size).prefetch(1)
train_ds, valid_ds = make_dataset(meta[:24]), make_dataset(meta[24:])
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and int(model.optimizer.iterations) == 6
assert np.allclose(np.squeeze(next(iter(valid_ds))[0][0]), np.squeeze(to_spec(np.load('clips/24.npy'))))
