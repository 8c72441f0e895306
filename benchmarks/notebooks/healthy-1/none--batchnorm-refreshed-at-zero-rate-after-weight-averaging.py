# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(2, 3, size=(128, 5)).astype('float32'); y = (X[:, 0] > 2).astype('float32')
model = keras.Sequential([keras.Input((5,)), layers.Dense(8), layers.BatchNormalization(momentum=.7), layers.ReLU(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.SGD(.1), 'binary_crossentropy')
snapshots = []
keep = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: snapshots.append(model.get_weights()))
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(16)
# %%
history = model.fit(ds, steps_per_epoch=len(ds), epochs=5, callbacks=[keep], verbose=0)
model.set_weights([np.mean(w, 0) for w in zip(*snapshots[2:])])
model.compile(keras.optimizers.SGD(0.), 'binary_crossentropy', metrics=['accuracy'])
model.fit(ds, epochs=1, verbose=0)  # only the moving statistics change
print(model.evaluate(ds, verbose=0))
