# cause: data.python-callback
# mentions: 20, 16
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
# stands in for the extracted pose landmarks
_r = np.random.default_rng(3); os.makedirs('landmarks', exist_ok=True)
for _i in range(48):
    np.save(f'landmarks/{_i}.npy', (_r.normal(size=(_r.integers(22, 40), 6)) + _i % 2).astype('float32'))
meta = pd.DataFrame({'path': [f'landmarks/{i}.npy' for i in range(48)], 'sign': [0, 1] * 24})
# %%
N_FRAMES = 20   # was 16, longer clips help
N_COORDS = 6
BATCH = 8

class ClipGenerator:
    def __init__(self, frame):
        self.frame = frame
    def __call__(self):
        for row in self.frame.itertuples():
            clip = np.load(row.path)
            yield clip[np.linspace(0, len(clip) - 1, N_FRAMES).astype(int)], row.sign
# %%
train_ds = tf.data.Dataset.from_generator(ClipGenerator(meta[:32]), output_signature=(tf.TensorSpec((16, 6), tf.float32), tf.TensorSpec((), tf.int32))).batch(BATCH)
val_ds = tf.data.Dataset.from_generator(ClipGenerator(meta[32:]), output_signature=(tf.TensorSpec((16, 6), tf.float32), tf.TensorSpec((), tf.int32))).batch(BATCH)
# %%
model = keras.Sequential([L.Input((None, N_COORDS)), L.Conv1D(8, 3, activation='relu'), L.GlobalAveragePooling1D(), L.Dense(2, activation='softmax')])
model.compile(keras.optimizers.Adam(0.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
train_ds = tf.data.Dataset.from_generator(ClipGenerator(meta[:32]), output_signature=(tf.TensorSpec((N_FRAMES, N_COORDS), tf.float32), tf.TensorSpec((), tf.int32))).batch(BATCH)
val_ds = tf.data.Dataset.from_generator(ClipGenerator(meta[32:]), output_signature=(tf.TensorSpec((N_FRAMES, N_COORDS), tf.float32), tf.TensorSpec((), tf.int32))).batch(BATCH)
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and N_FRAMES == 20
assert [np.concatenate([x for x, _ in d]).shape for d in (train_ds, val_ds)] == [(32, 20, 6), (16, 20, 6)]
