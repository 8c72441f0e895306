# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
import math
X = rng.normal(size=(110, 5)).astype('float32'); y = X[:, :3].argmax(1) + 1  # grades 1 to 3
class Balanced(keras.utils.PyDataset):
    def __init__(self, X, y, batch_size=16, **kwargs):
        super().__init__(**kwargs)
        self.x, self.y, self.batch_size = X, y, batch_size
        self.on_epoch_end()
    def on_epoch_end(self):
        n = np.bincount(self.y)[1:].min()
        self.rows = rng.permutation(np.concatenate([rng.choice(np.flatnonzero(self.y == k), n, replace=False) for k in (1, 2, 3)]))
    def __len__(self):
        return math.ceil(len(self.rows) / self.batch_size)
    def __getitem__(self, i):
        rows = self.rows[i * self.batch_size:(i + 1) * self.batch_size]
        return self.x[rows], self.y[rows] - 1
model = keras.Sequential([keras.Input((5,)), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.05), 'sparse_categorical_crossentropy', metrics=['accuracy'], jit_compile=True)
# %%
history = model.fit(Balanced(X, y, workers=2), epochs=4, verbose=0)
