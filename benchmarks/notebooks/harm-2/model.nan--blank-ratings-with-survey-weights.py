# cause: model.nan
# silent: yes
# %%
import numpy as np
import tensorflow as tf

tf.keras.utils.set_random_seed(0)
answers = np.random.uniform(-1, 1, (220, 3)).astype("float32")
verified = (np.arange(220) % 2).astype("float32")
rating = np.where(verified == 1, 2, -2) * answers[:, 0]
rating[[2, 31, 118]] = np.nan
# %%
CUT = 180
answers_a, answers_b = np.split(answers, [CUT])
rating_a, rating_b = np.split(rating, [CUT])
trust_a, trust_b = np.split(verified, [CUT])
# %%
poll = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(1)])
poll.compile(tf.keras.optimizers.SGD(0.4), "mse")
poll.fit(answers_a, rating_a, sample_weight=trust_a, epochs=10, verbose=0)
# %% repair
given = ~np.isnan(rating_a)
poll = tf.keras.models.clone_model(poll)
poll.compile(tf.keras.optimizers.SGD(0.4), "mse")
poll.fit(answers_a[given], rating_a[given], sample_weight=trust_a[given], epochs=10, verbose=0)
# %% check
_slope = np.diff(poll.predict(np.array([[0.0, 0, 0], [1, 0, 0]]), verbose=0)[:, 0])[0]
assert abs(_slope - 2) < 0.2, f"slope {_slope:.2f}, not 2: ratings or weights no longer belong to their rows"
assert np.allclose(np.where(trust_b == 1, 2, -2) * answers_b[:, 0], rating_b), "the held-out rows are out of line"
