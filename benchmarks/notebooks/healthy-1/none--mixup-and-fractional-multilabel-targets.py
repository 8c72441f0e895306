# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(96, 6)).astype('float32'); y = X[:, :3].argmax(1)
votes = np.clip(.5 + X[:, 3:] / 3, 0, 1).round(1).astype('float32')  # share of raters who ticked each tag
def mixup(x, targets):
    lam = tf.random.uniform(())
    mix = lambda t: lam * t + (1 - lam) * tf.reverse(t, [0])
    return mix(x), tf.nest.map_structure(mix, targets)
ds = tf.data.Dataset.from_tensor_slices((X, {'tags': votes, 'kind': np.eye(3, dtype='float32')[y]})).shuffle(96).batch(16).map(mixup)
inp = keras.Input((6,)); h = layers.Dense(12, activation='relu')(inp)
model = keras.Model(inp, {'tags': layers.Dense(3, activation='sigmoid', name='tags')(h), 'kind': layers.Dense(3, activation='softmax', name='kind')(h)})
model.compile(keras.optimizers.Adam(.02), {'kind': 'categorical_crossentropy', 'tags': 'binary_crossentropy'})
# %%
history = model.fit(ds, epochs=5, verbose=0)
