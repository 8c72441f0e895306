# cause: data.python-callback
# mentions: IndexError
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(24)
os.makedirs('slices')
for _i in range(22):
    np.save(f'slices/{_i:03d}.npy', np.full((8, 8), _i / 22) + _r.normal(0, .001, (8, 8)))
df = pd.DataFrame({'case': range(22), 'tumour': np.arange(22) % 2})
# %%
class SliceLoader(keras.utils.Sequence):
    def __init__(self, frame, batch_size=4, **kw):
        super().__init__(**kw)
        self.cases, self.y, self.batch_size = frame.case.values, frame.tumour.values, batch_size
    def __len__(self):
        return math.ceil(len(self.cases) / self.batch_size)
    def __getitem__(self, idx):
        X, y = np.zeros((self.batch_size, 8, 8, 1), 'float32'), np.zeros(self.batch_size, 'float32')
        for j in range(self.batch_size):
            k = idx * self.batch_size + j
            X[j, ..., 0], y[j] = np.load(f'slices/{self.cases[k]:03d}.npy'), self.y[k]
        return X, y
# %%
train_df, valid_df = df[:12], df[12:].copy()
train_gen, valid_gen = SliceLoader(train_df), SliceLoader(valid_df)
# %%
model = keras.Sequential([layers.Input((8, 8, 1)), layers.Conv2D(3, 3), layers.Flatten(), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy')
history = model.fit(train_gen, epochs=1, verbose=0)
# %%
valid_df['pred'] = model.predict(valid_gen, verbose=0).ravel()
valid_df.to_csv('oof.csv', index=False)
# %% repair
class SliceLoader(keras.utils.Sequence):
    def __init__(self, frame, batch_size=4, **kw):
        super().__init__(**kw)
        self.cases, self.y, self.batch_size = frame.case.values, frame.tumour.values, batch_size
    def __len__(self):
        return math.ceil(len(self.cases) / self.batch_size)
    def __getitem__(self, idx):
        n = min(self.batch_size, len(self.cases) - idx * self.batch_size)
        X, y = np.zeros((n, 8, 8, 1), 'float32'), np.zeros(n, 'float32')
        for j in range(n):
            k = idx * self.batch_size + j
            X[j, ..., 0], y[j] = np.load(f'slices/{self.cases[k]:03d}.npy'), self.y[k]
        return X, y
train_df, valid_df = df[:12], df[12:].copy()
train_gen, valid_gen = SliceLoader(train_df), SliceLoader(valid_df)
valid_df['pred'] = model.predict(valid_gen, verbose=0).ravel()
valid_df.to_csv('oof.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('oof.csv').pred, model(np.stack([np.load(f'slices/{i:03d}.npy') for i in range(12, 22)])[..., None]).numpy().ravel(), atol=1e-5)
