# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(170, 4)).astype('float32'); y = X[:, 0] + X[:, 3]
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(16)  # 11 batches
model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.05), 'mse', steps_per_execution=8)
# %%
history = model.fit(ds, epochs=3, validation_data=(X[:20], y[:20]), verbose=0)
more = model.fit(X, y, batch_size=64, epochs=2, verbose=0)
pred = model.predict(X, batch_size=16, verbose=0)
assert len(pred) == 170
