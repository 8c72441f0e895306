# cause: api.misuse
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(96, 3)).astype("float32"); default = (X[:, 0] + rng.normal(size=96) > 0).astype("float32")
leaderboard = []
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=[keras.metrics.AUC()])
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy", metrics=[keras.metrics.AUC()])
# %%
run = {"name": "logistic"}
leaderboard.append(run)
history = model.fit(X, default, validation_split=1 / 3, epochs=6, verbose=0)
run["train_loss"] = history.history["loss"][-1]
run["val_auc"] = history.history["val_auc"][-1]
pd.DataFrame(leaderboard).to_csv("leaderboard.csv", index=False)
# %% repair
run["val_auc"] = history.history["val_auc_1"][-1]
pd.DataFrame(leaderboard).to_csv("leaderboard.csv", index=False)
# %% check
_board = pd.read_csv("leaderboard.csv")
assert len(_board) == 1, f"one run is on the leaderboard {len(_board)} times"
assert int(model.optimizer.iterations.numpy()) == 12, "the model was trained for more than its 6 epochs"
assert np.isclose(_board.val_auc[0], model.evaluate(X[64:], default[64:], verbose=0)[1], atol=1e-4), "that is not the validation AUC"
