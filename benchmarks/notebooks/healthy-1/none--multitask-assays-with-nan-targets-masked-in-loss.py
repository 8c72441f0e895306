# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 6)).astype('float32')
Y = pd.DataFrame(X[:, :3] * [1, 2, -1], columns=['solubility', 'logp', 'toxicity']).mask(rng.random((128, 3)) < .35)
def masked_mse(y_true, y_pred):
    known = ~tf.math.is_nan(y_true)
    error = tf.where(known, y_true, tf.stop_gradient(y_pred)) - y_pred
    return tf.reduce_sum(error ** 2, -1) / tf.maximum(tf.reduce_sum(tf.cast(known, tf.float32), -1), 1.)
model = keras.Sequential([keras.Input((6,)), layers.Dense(16, activation='relu'), layers.Dense(3)])
model.compile(keras.optimizers.Adam(.02), masked_mse)
# %%
history = model.fit(X, Y, validation_split=.2, epochs=5, verbose=0)
print(model.evaluate(X, Y, verbose=0), Y.isna().mean())
