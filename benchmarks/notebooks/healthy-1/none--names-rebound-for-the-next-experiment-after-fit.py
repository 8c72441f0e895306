# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(96, 4)).astype('float32'); y = (X[:, 0] > 0).astype('int32')
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
# %%
history = model.fit(X, y, epochs=4, verbose=0)
score = model.evaluate(X, y, verbose=0)
history.history['val_loss'] = [np.nan] * 4  # same columns as the runs that had a validation set
history.history['loss'] += [np.nan] * 6  # pad to ten epochs for the comparison table
history = pd.DataFrame({k: pd.Series(v) for k, v in history.history.items()})
# the next experiment's raw data, cleaned in a later cell
X = np.where(rng.random((200, 7)) < .1, np.nan, rng.normal(size=(200, 7))); y = rng.integers(1, 6, 200)
model = keras.Sequential([keras.Input((7,)), layers.Dense(5, activation='softmax')])
