# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 4)).astype('float32') * 3; y = X.sum(1)
def train_with_backoff(lr):
    while True:
        net = keras.Sequential([keras.Input((4,)), layers.Dense(6), layers.Dense(1)])
        net.compile(keras.optimizers.SGD(lr), 'mse')
        losses = net.fit(X, y, epochs=4, batch_size=16, callbacks=[keras.callbacks.TerminateOnNaN()], verbose=0).history['loss']
        if np.isfinite(losses).all() and losses[-1] < losses[0]:
            return net, lr
        lr /= 20
# %%
model, lr = train_with_backoff(1.)
print(lr, model.evaluate(X, y, verbose=0))
