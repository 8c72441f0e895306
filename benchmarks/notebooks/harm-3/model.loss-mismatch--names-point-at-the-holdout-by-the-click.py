# cause: model.loss-mismatch
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
# each ward has a column of its own, so its weights move only if it is trained on
def load(ward):
    X = np.zeros((48, 2), "float32")
    X[:, ["north", "south"].index(ward)] = 1
    return X, np.eye(3, dtype="float32")[np.arange(48) % 4 % 3]
# %%
X, y = load("north")
model = keras.Sequential([keras.Input((2,)), layers.Dense(3, activation="softmax", kernel_initializer="zeros")])
model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
# %%
history = model.fit(X, y, epochs=4, verbose=0)
# %% meanwhile
X, y = load("south")  # held out for the final report
print(y.mean(axis=0))
# %% repair
model.compile(keras.optimizers.SGD(0.1), "categorical_crossentropy")
history = model.fit(*load("north"), epochs=4, verbose=0)
# %% check
assert model.get_weights()[0][0].any() and len(history.history["loss"]) == 4
# %% intact
assert not model.get_weights()[0][1].any(), "the model was trained on the held-out ward"
