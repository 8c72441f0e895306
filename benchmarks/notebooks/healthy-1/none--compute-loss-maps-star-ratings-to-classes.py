# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 6)).astype('float32'); stars = X[:, :5].argmax(1) + 1
class Rater(keras.Model):
    def __init__(self):
        super().__init__()
        self.head = layers.Dense(5, activation='softmax')
    def call(self, x):
        return self.head(x)
    def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
        return super().compute_loss(x, y - 1, y_pred, sample_weight, training)
model = Rater()
model.compile(keras.optimizers.Adam(.05), 'sparse_categorical_crossentropy', jit_compile=True)
# %%
history = model.fit(X, stars, epochs=5, verbose=0)
print(model.evaluate(X, stars, verbose=0), (model.predict(X, verbose=0).argmax(1) + 1 == stars).mean())
