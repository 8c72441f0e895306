# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 4)).astype('float32')
direction = X[:, :3] * [1, -1, 2]; level = .05 * X[:, 3:]
def gaussian_nll(y_true, y_pred):
    mean, log_sigma = y_pred[:, :1], y_pred[:, 1:]
    return log_sigma + .5 * ((y_true - mean) / tf.exp(log_sigma)) ** 2
inp = keras.Input((4,))
model = keras.Model(inp, [layers.Dense(3, name='direction')(inp), layers.Dense(2, name='level', kernel_initializer='zeros')(inp)])
model.compile(keras.optimizers.Adam(.03, clipnorm=1.), ['cosine_similarity', gaussian_nll], loss_weights=[1., .5])
# %%
history = model.fit(X, [direction, level], epochs=8, batch_size=16, verbose=0)
print(history.history['loss'][-1])
