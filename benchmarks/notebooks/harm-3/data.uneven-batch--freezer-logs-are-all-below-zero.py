# cause: data.uneven-batch
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
logs = [rng.uniform(-25, -12, (n, 1)).astype("float32") for n in (9, 5, 12, 7, 4, 12, 6, 10)]
freezers = pd.DataFrame({"unit": list("ABCDEFGH")})
model = keras.Sequential([keras.Input((None, 1)), layers.GlobalMaxPooling1D(), layers.Dense(1, kernel_initializer="ones")])
# %%
ds = tf.data.Dataset.from_generator(lambda: iter(logs), output_signature=tf.TensorSpec((None, 1), tf.float32)).batch(4)
# %%
freezers["warmest"] = model.predict(ds, verbose=0)[:, 0]
# %% repair
ds = tf.data.Dataset.from_generator(lambda: iter(logs), output_signature=tf.TensorSpec((None, 1), tf.float32)).batch(1)
freezers["warmest"] = model.predict(ds, verbose=0)[:, 0]
# %% check
assert [len(_log) for _log in logs] == [9, 5, 12, 7, 4, 12, 6, 10]
assert np.allclose(freezers.warmest, [_log.max() for _log in logs]), f"padding or cutting changed the answers: {freezers.warmest.round(1).tolist()}"
