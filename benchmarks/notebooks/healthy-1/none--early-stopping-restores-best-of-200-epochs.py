# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 6)).astype('float32'); y = X[:, 0] * 2 + rng.normal(0, .5, 120)
train_ds = tf.data.Dataset.from_tensor_slices((X[:90], y[:90])).shuffle(90).batch(16)
val_ds = tf.data.Dataset.from_tensor_slices((X[90:], y[90:])).batch(16)
model = keras.Sequential([keras.Input((6,)), layers.Dense(16, activation='relu'), layers.Dense(1)])
model.compile(keras.optimizers.Adam(.05), 'mse')
# %%
callbacks = [keras.callbacks.TerminateOnNaN(), keras.callbacks.ReduceLROnPlateau(patience=1),
             keras.callbacks.EarlyStopping(patience=2, min_delta=.02, restore_best_weights=True), keras.callbacks.CSVLogger('log.csv')]
history = model.fit(train_ds, validation_data=val_ds, epochs=200, callbacks=callbacks, verbose=0)
print('stopped after', len(history.epoch), model.evaluate(val_ds, verbose=0))
