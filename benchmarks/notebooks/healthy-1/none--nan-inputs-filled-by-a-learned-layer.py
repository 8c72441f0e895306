# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 5)).astype('float32'); y = (X[:, 0] > 0).astype('int64')
X[rng.random(X.shape) < .15] = np.nan
class FillMissing(layers.Layer):
    def build(self, shape):
        self.fill = self.add_weight(shape=(shape[-1],), initializer='zeros', name='fill')
    def call(self, x):
        missing = tf.math.is_nan(x)
        return tf.concat([tf.where(missing, self.fill, x), tf.cast(missing, x.dtype)], -1)
model = keras.Sequential([keras.Input((5,)), FillMissing(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['AUC'])
# %%
history = model.fit(X, y, epochs=5, validation_split=.25, verbose=0)
blank = model.predict(np.full((2, 5), np.nan, 'float32'), verbose=0)
