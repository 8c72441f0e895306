# cause: data.length-mismatch
# %%
import numpy as np
from keras import Input, Model, layers, optimizers, utils
from sklearn.model_selection import train_test_split as split

utils.set_random_seed(2)
logs_mm = np.random.uniform(200, 1000, (160, 3)).astype("float32")
volume = logs_mm.sum(axis=1) / 1000
# %%
known, known_volume, unseen, unseen_volume = split(logs_mm, volume, train_size=0.75, random_state=9)
# %%
known *= 0.001
unseen *= 0.001
# %%
sizes = Input((3,))
sawmill = Model(sizes, layers.Dense(1)(sizes))
sawmill.compile(optimizers.SGD(0.2), "mse")
sawmill.fit(known, known_volume, batch_size=8, epochs=12, verbose=0)
# %% repair
known, unseen, known_volume, unseen_volume = split(logs_mm, volume, train_size=0.75, random_state=9)
known *= 0.001
unseen *= 0.001
sawmill.fit(known, known_volume, batch_size=8, epochs=12, verbose=0)
# %% check
assert np.allclose(known.sum(axis=1), known_volume, atol=1e-3), "the training rows and their volumes are on different scales"
assert np.allclose(unseen.sum(axis=1), unseen_volume, atol=1e-3), "the test rows are not in metres"
assert sawmill.evaluate(unseen, unseen_volume, verbose=0) < 0.02
