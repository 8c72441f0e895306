# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 4)).astype('float32'); y = (X[:, 0] + X[:, 1] > 0).astype('float32')
y[:40] = -1  # not annotated yet
weight = (y >= 0).astype('float32')
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', weighted_metrics=['accuracy'])
# %%
history = model.fit(X, y, sample_weight=weight, epochs=5, batch_size=16, shuffle=False, verbose=0)
print(model.evaluate(tf.data.Dataset.from_tensor_slices((X, y, weight)).batch(32), verbose=0))
