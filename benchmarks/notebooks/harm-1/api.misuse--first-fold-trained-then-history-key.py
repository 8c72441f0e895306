# cause: api.misuse, api.keras3
# %%
import numpy as np
import pandas as pd
import keras
from sklearn.model_selection import StratifiedKFold

pulse = np.random.default_rng(7).normal(size=(60, 4))
sick = (pulse[:, 0] > 0).astype(int)
fold_scores, fold_models = [], []
# %%
for fold, (tr, va) in enumerate(StratifiedKFold(3).split(pulse, sick)):
    m = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, activation="sigmoid")])
    m.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    h = m.fit(pulse[tr], sick[tr], validation_data=(pulse[va], sick[va]), epochs=2, verbose=0,
              callbacks=[keras.callbacks.CSVLogger("cv.csv", append=True)])
    fold_models.append(m)
    fold_scores.append(h.history["val_acc"][-1])
# %% repair
fold_scores.append(h.history["val_accuracy"][-1])
for fold, (tr, va) in list(enumerate(StratifiedKFold(3).split(pulse, sick)))[1:]:
    m = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, activation="sigmoid")])
    m.compile("adam", "binary_crossentropy", metrics=["accuracy"])
    h = m.fit(pulse[tr], sick[tr], validation_data=(pulse[va], sick[va]), epochs=2, verbose=0,
              callbacks=[keras.callbacks.CSVLogger("cv.csv", append=True)])
    fold_models.append(m)
    fold_scores.append(h.history["val_accuracy"][-1])
# %% check
assert (len(fold_scores), len(fold_models)) == (3, 3), (len(fold_scores), len(fold_models))
_log = pd.read_csv("cv.csv")
assert len(_log) == 6, f"{len(_log)} epochs are logged for three folds of two"
assert np.allclose(fold_scores, _log["val_accuracy"][1::2]), "these are not the validation scores"
