# cause: data.exhausted
# %%
import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
cheeses = np.random.rand(70, 4).astype("float32")
marks = cheeses.sum(axis=1)
late_entries = np.random.rand(11, 4).astype("float32")

def pipeline(data, size=16):
    return tf.data.Dataset.from_tensor_slices(data).batch(size, drop_remainder=True).prefetch(1)
# %%
judge = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
judge.compile("sgd", "mse")
judge.fit(pipeline((cheeses, marks)), epochs=3, verbose=0)
# %%
late_marks = judge.predict(pipeline(late_entries), verbose=0)
# %% repair
late_marks = judge.predict(late_entries, verbose=0)
# %% check
assert len(late_marks) == 11, f"{len(late_marks)} marks for 11 entries"
assert np.allclose(late_marks, judge.predict(late_entries, verbose=0), atol=1e-5)
assert int(judge.optimizer.iterations.numpy()) in (12, 15), "the model was trained again, or replaced"
