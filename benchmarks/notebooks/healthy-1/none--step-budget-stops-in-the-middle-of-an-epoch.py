# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(160, 4)).astype('float32'); y = (X[:, 0] > 0).astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(8)
class StepBudget(keras.callbacks.Callback):
    def __init__(self, steps):
        super().__init__()
        self.left = steps
    def on_train_batch_end(self, batch, logs=None):
        self.left -= 1
        if self.left == 0:
            self.model.stop_training = True
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(ds.repeat(10), steps_per_epoch=20, epochs=10, callbacks=[StepBudget(47)], verbose=0)
model.stop_training = False
print(int(model.optimizer.iterations), model.evaluate(ds, verbose=0))
