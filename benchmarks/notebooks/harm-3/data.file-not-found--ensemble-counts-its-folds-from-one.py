# cause: data.file-not-found
# %%
import numpy as np, pandas as pd, keras
from keras import layers
import os
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
os.makedirs("models")
for _k, _level in enumerate([1.0, 4.0, 10.0]):
    keras.Sequential([keras.Input((2,)), layers.Dense(1, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant(_level))]).save(f"models/fold{_k}.keras")
X_test = rng.random((6, 2)).astype("float32")
# %%
N_FOLDS = 3
fold_preds = []
# %%
for fold in range(1, N_FOLDS + 1):
    model = keras.models.load_model(f"models/fold{fold}.keras")
    fold_preds.append(model.predict(X_test, verbose=0)[:, 0])
pd.DataFrame({"demand": np.mean(fold_preds, axis=0)}).to_csv("submission.csv", index_label="id")
# %% repair
fold_preds = []
for fold in range(N_FOLDS):
    model = keras.models.load_model(f"models/fold{fold}.keras")
    fold_preds.append(model.predict(X_test, verbose=0)[:, 0])
pd.DataFrame({"demand": np.mean(fold_preds, axis=0)}).to_csv("submission.csv", index_label="id")
# %% check
_demand = pd.read_csv("submission.csv").demand
assert len(_demand) == 6 and np.allclose(_demand, 5), f"the three folds do not count once each: {_demand[0]:.2f}"
