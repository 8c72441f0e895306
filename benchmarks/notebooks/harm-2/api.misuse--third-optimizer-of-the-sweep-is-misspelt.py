# cause: api.misuse
# %%
import keras
import numpy as np

dough = np.random.default_rng(0).random((48, 3), dtype="float32")
rise = dough.sum(axis=1)
leaderboard = []
# %%
for method in ["sgd", "adam", "rmsprob", "adagrad"]:
    oven = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    oven.compile(optimizer=method, loss="mse")
    bake = oven.fit(dough, rise, epochs=2, verbose=0, callbacks=[keras.callbacks.CSVLogger("sweep.csv", append=True)])
    leaderboard.append((type(oven.optimizer).__name__.lower(), bake.history["loss"][-1]))
# %% repair
for method in ["rmsprop", "adagrad"]:
    oven = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    oven.compile(optimizer=method, loss="mse")
    bake = oven.fit(dough, rise, epochs=2, verbose=0, callbacks=[keras.callbacks.CSVLogger("sweep.csv", append=True)])
    leaderboard.append((type(oven.optimizer).__name__.lower(), bake.history["loss"][-1]))
# %% check
assert [name for name, _ in leaderboard] == ["sgd", "adam", "rmsprop", "adagrad"], leaderboard
assert sum(line[0].isdigit() for line in open("sweep.csv")) == 8, "finished runs of the sweep were trained again"
