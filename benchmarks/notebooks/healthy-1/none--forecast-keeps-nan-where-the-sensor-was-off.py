# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
series = np.sin(np.arange(140) / 4).astype('float32'); series[125:128] = np.nan
windows = np.lib.stride_tricks.sliding_window_view(series, 7)
X, y = windows[:, :-1], windows[:, -1]
complete = np.isfinite(windows).all(1)
core = keras.Sequential([keras.Input((6,)), layers.Dense(1)])
core.compile(keras.optimizers.Adam(.05), 'huber')
class BlankIfMissing(keras.Model):
    """No forecast for a window with a gap: the dashboard shows NaN as a break in the line."""
    def __init__(self, core):
        super().__init__()
        self.core = core
    def call(self, x):
        gap = tf.reduce_any(tf.math.is_nan(x), -1, keepdims=True)
        return tf.where(gap, np.nan, self.core(tf.where(gap, 0., x)))
# %%
history = core.fit(X[complete], y[complete], epochs=5, validation_split=.2, validation_freq=2, verbose=0)
forecast = BlankIfMissing(core).predict(X, verbose=0)[:, 0]
print('MAE', np.nanmean(np.abs(forecast - y)))
