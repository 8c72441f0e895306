# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
boards = rng.normal(size=(96, 5)).astype('float32')
legal = rng.random((96, 5)) < .6; legal[:, 0] = True
move = np.where(legal, boards, -9).argmax(1)
board_in, legal_in = keras.Input((5,)), keras.Input((5,), dtype='bool')
scores = layers.Dense(5)(board_in)
logits = layers.Lambda(lambda t: tf.where(t[1], t[0], -np.inf), output_shape=(5,))([scores, legal_in])
model = keras.Model([board_in, legal_in], logits)
model.compile(keras.optimizers.Adam(.05), keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
# %%
history = model.fit([boards, legal], move, epochs=5, verbose=0)
chosen = model.predict([boards, legal], verbose=0).argmax(1)
assert legal[np.arange(96), chosen].all()
