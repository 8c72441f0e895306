# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(256, 4)).astype('float32'); y = X[:, 0] - 2 * X[:, 1]
model = keras.Sequential([keras.Input((4,)), layers.Dense(8), layers.Dense(1)])
model.compile(keras.optimizers.SGD(1e-4), 'mse')
class RangeTest(keras.callbacks.Callback):
    def on_train_begin(self, logs=None):
        self.rates, self.losses = [], []
    def on_train_batch_end(self, batch, logs=None):
        self.rates.append(float(self.model.optimizer.learning_rate)); self.losses.append(logs['loss'])
        self.model.optimizer.learning_rate = self.rates[-1] * 1.7
# %%
initial = model.get_weights()
finder = RangeTest()
model.fit(X, y, batch_size=8, epochs=1, callbacks=[finder, keras.callbacks.TerminateOnNaN()], verbose=0)
model.set_weights(initial)
model.optimizer.learning_rate = finder.rates[int(np.nanargmin(finder.losses))] / 10
print('suggested rate', float(model.optimizer.learning_rate))
