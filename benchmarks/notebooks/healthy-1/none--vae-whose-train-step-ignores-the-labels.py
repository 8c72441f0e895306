# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.random((96, 8)).astype('float32'); digit = rng.integers(0, 10, 96)
class VAE(keras.Model):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = layers.Dense(4), layers.Dense(8, activation='sigmoid')
        self.best = self.add_weight(shape=(), initializer=keras.initializers.Constant(np.inf), trainable=False, name='best_batch_loss')
    def call(self, x, training=False):
        mean, log_var = tf.split(self.encoder(x), 2, -1)
        self.add_loss(-.05 * tf.reduce_mean(1 + log_var - mean ** 2 - tf.exp(log_var)))
        return self.decoder(mean + tf.exp(log_var / 2) * tf.random.normal(tf.shape(mean)) if training else mean)
    def train_step(self, data):
        x, _ = data
        logs = super().train_step((x, x))
        self.best.assign(tf.minimum(self.best, logs['loss']))
        return logs
    def test_step(self, data):
        return super().test_step((data[0], data[0]))
vae = VAE(); vae(X[:1])
vae.compile(keras.optimizers.Adam(.02), 'binary_crossentropy')
# %%
print('before', vae.evaluate(X, digit, verbose=0))
history = vae.fit(X, digit, epochs=4, validation_split=.25, verbose=0)
