# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
real = rng.normal(1.5, .4, (96, 3)).astype('float32')
generator = keras.Sequential([keras.Input((2,)), layers.Dense(3)])
discriminator = keras.Sequential([keras.Input((3,)), layers.Dense(8, activation='leaky_relu'), layers.Dense(1, activation='sigmoid')])
discriminator.compile(keras.optimizers.Adam(.01), 'binary_crossentropy')
gan = keras.Sequential([keras.Input((2,)), generator, discriminator])
gan.compile(keras.optimizers.Adam(.01), 'binary_crossentropy')
# %%
for step in range(5):
    fake = generator.predict(rng.normal(size=(32, 2)), verbose=0)
    discriminator.trainable = True
    discriminator.fit(real[rng.integers(0, 96, 32)], rng.uniform(.8, 1., 32), verbose=0)
    discriminator.fit(fake, np.zeros(32), verbose=0)
    discriminator.trainable = False
    gan.fit(rng.normal(size=(32, 2)), np.ones(32), verbose=0)
