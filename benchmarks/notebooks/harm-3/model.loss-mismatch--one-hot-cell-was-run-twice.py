# cause: model.loss-mismatch
# %%
import numpy as np, keras
from keras import layers
from keras.utils import to_categorical
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
y_train, y_test = rng.integers(0, 3, 72), rng.integers(0, 3, 24)
x_train, x_test = np.eye(3, dtype="float32")[y_train], np.eye(3, dtype="float32")[y_test]
_train, _test = y_train.copy(), y_test.copy()
# %%
y_train = to_categorical(y_train, 3)
y_test = to_categorical(y_test, 3)
# %%
y_train = to_categorical(y_train, 3)
y_test = to_categorical(y_test, 3)
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(3, activation="softmax")])
model.compile(keras.optimizers.Adam(0.2), "categorical_crossentropy", metrics=["accuracy"])
history = model.fit(x_train, y_train, epochs=10, verbose=0)
# %% repair
y_train, y_test = (np.eye(3)[y[:, :, 1].argmax(1)] for y in (y_train, y_test))
model.compile(keras.optimizers.Adam(0.2), "categorical_crossentropy", metrics=["accuracy"])
history = model.fit(x_train, y_train, epochs=10, verbose=0)
# %% check
assert model.predict(np.eye(3), verbose=0).argmax(1).tolist() == [0, 1, 2], "the labels were decoded wrongly"
assert np.shape(y_test)[1:] == np.shape(y_train)[1:], f"y_train has shape {np.shape(y_train)}, but y_test was left at {np.shape(y_test)}"
assert len(x_test) == 24 and np.array_equal(x_test.argmax(1), _test)
