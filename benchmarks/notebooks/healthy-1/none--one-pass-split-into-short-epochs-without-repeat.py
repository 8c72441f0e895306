# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(384, 4)).astype('float32'); y = (X[:, 1] > 0).astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X[:320], y[:320])).shuffle(320).batch(16)
val = tf.data.Dataset.from_tensor_slices((X[320:], y[320:])).batch(16)
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
# %%
# every row is seen once; validate four times on the way
history = model.fit(ds, steps_per_epoch=len(ds) // 4, epochs=4, validation_data=val, validation_steps=2, verbose=0)
