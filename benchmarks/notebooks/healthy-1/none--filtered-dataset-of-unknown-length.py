# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(150, 4)).astype('float32'); y = X[:, :3].argmax(1)
y[::7] = 99; X[3::11, 2] = np.nan  # rejected rows, dropped by the pipeline
def clean(X, y):
    ds = tf.data.Dataset.from_tensor_slices((X, y))
    return ds.filter(lambda x, label: (label < 3) & tf.reduce_all(tf.math.is_finite(x))).batch(16)
model = keras.Sequential([keras.Input((4,)), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.05), 'sparse_categorical_crossentropy')
# %%
history = model.fit(clean(X[:120], y[:120]), validation_data=clean(X[120:], y[120:]), epochs=4, verbose=0)
pred = model.predict(clean(X[120:], y[120:]), verbose=0)
