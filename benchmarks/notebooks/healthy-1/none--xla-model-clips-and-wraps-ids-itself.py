# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
days = rng.integers(0, 4000, (128, 1)); counts = rng.integers(-1, 40, (128, 1))
y = (days % 7 >= 5) + np.clip(counts, 0, 9) / 10
class Demand(keras.Model):
    def __init__(self):
        super().__init__()
        self.weekday, self.visits, self.out = layers.Embedding(7, 3), layers.Embedding(10, 3), layers.Dense(1)
    def call(self, inputs):
        day, count = inputs
        return self.out(self.weekday(day[:, 0] % 7) + self.visits(keras.ops.clip(count[:, 0], 0, 9)))
model = Demand()
model.compile(keras.optimizers.Adam(.05), 'mse', jit_compile=True)
# %%
history = model.fit((days, counts), y, epochs=4, verbose=0)
pred = model.predict((days + 4000, counts), verbose=0)
