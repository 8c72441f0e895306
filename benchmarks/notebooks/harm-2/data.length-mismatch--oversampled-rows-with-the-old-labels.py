# cause: data.length-mismatch
# %%
import keras
import numpy as np
from sklearn.model_selection import train_test_split

keras.utils.set_random_seed(0)
fraud = (np.arange(200) % 10 == 0).astype("float32")
claims = np.c_[2 * fraud - 1, np.random.normal(0, 0.1, 200)].astype("float32")
x_tr, x_te, y_tr, y_te = train_test_split(claims, fraud, test_size=0.2, stratify=fraud, random_state=1)
_test = x_te.copy(), y_te.copy()
# %%
extra = np.repeat(np.flatnonzero(y_tr), 6)
x_balanced = np.vstack([x_tr[extra], x_tr])
y_balanced = np.hstack([y_tr[extra], y_tr])
# %%
screen = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, activation="sigmoid")])
screen.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
run = screen.fit(x_balanced, y_tr, batch_size=32, epochs=8, verbose=0)
# %% repair
run = screen.fit(x_balanced, y_balanced, batch_size=32, epochs=8, verbose=0)
# %% check
assert np.array_equal(x_te, _test[0]) and np.array_equal(y_te, _test[1]), "a correct split was changed"
assert run.params["steps"] == 8, "the oversampled rows were left out"
assert ((screen.predict(x_te, verbose=0)[:, 0] > 0.5) == y_te).all(), "rows and labels do not belong together"
