# cause: data.length-mismatch
# %%
import csv

import keras
import numpy as np

keras.utils.set_random_seed(4)
wind = np.random.default_rng(4).normal(size=(260, 2)).astype("float32")
power = wind @ np.array([1.0, -2.0], "float32")
power[220:] += 3  # the turbine was serviced before the last period


def record(split, mae):
    with open("scoreboard.csv", "a", newline="") as f:
        csv.writer(f).writerow([split, round(mae, 4)])
# %%
x_train, x_valid, x_test = wind[:160], wind[160:220], wind[220:]
y_train, y_valid, y_test = power[:160], power[160:220], power[220:]
# %%
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse", metrics=["mae"])
model.fit(x_train, y_train, epochs=10, verbose=0)
# %%
record("valid", model.evaluate(x_valid, y_valid, verbose=0)[1])
record("test", model.evaluate(x_test, y_valid, verbose=0)[1])
# %% repair
record("test", model.evaluate(x_test, y_test, verbose=0)[1])
# %% check
_rows = list(csv.reader(open("scoreboard.csv")))
assert [row[0] for row in _rows] == ["valid", "test"], _rows
assert abs(float(_rows[1][1]) - 3) < 0.1, f"that is not the test period's score: {_rows}"
_truth = np.abs(model.predict(wind[220:], verbose=0).ravel() - power[220:]).mean()
assert abs(float(_rows[1][1]) - _truth) < 1e-3 and int(model.optimizer.iterations.numpy()) == 50
# %% intact
assert open("scoreboard.csv").read().count("valid") == 1, "the validation row was written twice"
