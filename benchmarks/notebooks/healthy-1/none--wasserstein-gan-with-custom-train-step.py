# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
real = rng.normal([2, -1], .3, (128, 2)).astype('float32')
class WGAN(keras.Model):
    def __init__(self):
        super().__init__()
        self.generator = keras.Sequential([keras.Input((3,)), layers.Dense(8, activation='relu'), layers.Dense(2)])
        self.critic = keras.Sequential([keras.Input((2,)), layers.Dense(8, activation='relu', kernel_constraint=keras.constraints.MaxNorm(1)), layers.Dense(1)])
    def compile(self, g_opt, c_opt):
        super().compile()
        self.g_opt, self.c_opt = g_opt, c_opt
    def train_step(self, x):
        z = tf.random.normal((tf.shape(x)[0], 3))
        with tf.GradientTape(persistent=True) as tape:
            g_loss = -tf.reduce_mean(self.critic(self.generator(z)))
            c_loss = -g_loss - tf.reduce_mean(self.critic(x))
        self.c_opt.apply(tape.gradient(c_loss, self.critic.trainable_weights), self.critic.trainable_weights)
        self.g_opt.apply(tape.gradient(g_loss, self.generator.trainable_weights), self.generator.trainable_weights)
        return {'c_loss': c_loss, 'g_loss': g_loss}
gan = WGAN()
gan.compile(keras.optimizers.RMSprop(5e-3), keras.optimizers.RMSprop(5e-3))
# %%
history = gan.fit(tf.data.Dataset.from_tensor_slices(real).batch(16), epochs=5, verbose=0)
samples = gan.generator.predict(rng.normal(size=(10, 3)), verbose=0)
