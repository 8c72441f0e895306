# cause: model.loss-mismatch
# %%
import sqlite3
import numpy as np
import keras

leaves = np.random.default_rng(2).random((48, 6))
species = keras.utils.to_categorical(np.arange(48) % 4)
db = sqlite3.connect("experiments.db")
db.execute("create table runs (id integer primary key, params integer, loss real)")

class Tracker:
    def __init__(self, connection):
        self.connection = connection

    def begin(self, model):
        with self.connection:
            return self.connection.execute("insert into runs (params) values (?)", (model.count_params(),)).lastrowid

    def finish(self, run, loss):
        with self.connection:
            self.connection.execute("update runs set loss = ? where id = ?", (loss, run))

tracker = Tracker(db)
# %%
cnn = keras.Sequential([keras.Input((6,)), keras.layers.Dense(8, activation="relu"), keras.layers.Dense(4, activation="softmax")])
cnn.compile("adam", "sparse_categorical_crossentropy")
run_id = tracker.begin(cnn)
# %%
curve = cnn.fit(leaves, species, epochs=2, verbose=0).history["loss"]
tracker.finish(run_id, curve[-1])
# %% repair
cnn.compile("adam", "categorical_crossentropy")
curve = cnn.fit(leaves, species, epochs=2, verbose=0).history["loss"]
tracker.finish(run_id, curve[-1])
# %% check
_rows = sqlite3.connect("experiments.db").execute("select id, loss from runs").fetchall()
assert _rows == [(1, curve[-1])] and np.isfinite(curve[-1]), _rows
