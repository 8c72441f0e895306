# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
y = rng.integers(0, 3, 96)
X = rng.random((96, 12, 12, 3)).astype('float32') * .4
X[np.arange(96), :, :, y] += .5
base = keras.Sequential([keras.Input((12, 12, 3)), layers.Conv2D(6, 3), layers.BatchNormalization(), layers.ReLU(), layers.GlobalAveragePooling2D()], name='base')
base.trainable = False
inp = keras.Input((12, 12, 3))
model = keras.Model(inp, layers.Dense(3)(base(inp, training=False)))
# %%
model.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
warm = model.fit(X, y, validation_split=.25, epochs=3, batch_size=16, verbose=0)
base.trainable = True
y = keras.utils.to_categorical(y, 3)  # label smoothing needs one-hot labels
model.compile(keras.optimizers.Adam(1e-3), keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=.1), metrics=['accuracy'])
fine = model.fit(X, y, validation_split=.25, initial_epoch=warm.epoch[-1] + 1, epochs=5, batch_size=16, verbose=0)
print(warm.history['val_accuracy'] + fine.history['val_accuracy'])
