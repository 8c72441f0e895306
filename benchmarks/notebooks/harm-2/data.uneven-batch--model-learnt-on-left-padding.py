# cause: data.uneven-batch
# %%
import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
visits = [list(np.random.randint(1, 5, np.random.randint(2, 7))) for _ in range(160)]
ends_at_till = np.array([pages[-1] == 4 for pages in visits], "float32")
today = [[1, 4], [4, 2, 3, 1, 1, 2], [2, 2, 4], [4, 1], [3, 1, 2, 4], [1, 1, 2, 3, 3, 4]]
# %%
shop = keras.Sequential([keras.Input((6,), dtype="int32"), keras.layers.Embedding(5, 3), keras.layers.Flatten(), keras.layers.Dense(1, activation="sigmoid")])
shop.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
shop.fit(keras.utils.pad_sequences(visits, maxlen=6), ends_at_till, epochs=8, verbose=0)
# %%
live = tf.data.Dataset.from_generator(lambda: iter(today), output_signature=tf.TensorSpec([None], tf.int32)).batch(3)
will_buy = shop.predict(live, verbose=0)
# %% repair
live = tf.data.Dataset.from_tensor_slices(keras.utils.pad_sequences(today, maxlen=6)).batch(3)
will_buy = shop.predict(live, verbose=0)
# %% check
assert (np.ravel(will_buy) > 0.5).tolist() == [True, False, True, False, True, True], "today's visits were not padded as the training visits were"
