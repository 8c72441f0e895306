# cause: api.keras3, api.misuse
# %%
import numpy as np, pandas as pd, keras
from keras import layers
from sklearn.model_selection import KFold
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(90, 2)).astype("float32"); y = 6 + X @ [1.0, -1.0]
X_test = rng.normal(size=(10, 2)).astype("float32")
# %%
class CFG:
    folds = 3
    epochs = 15

def get_model():
    model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(0.15), "mse")
    return model

test_pred = np.zeros(len(X_test))
cv_scores = []
# %%
for fold, (tr, va) in enumerate(KFold(CFG.folds).split(X)):
    model = get_model()
    model.fit(X[tr], y[tr], epochs=CFG.epochs, verbose=0)
    cv_scores.append(model.evaluate(X[va], y[va], verbose=0))
    test_pred += model.predict(X_test, verbose=0)[:, 0] / CFG.folds
    model.save(f"model_fold{fold}")
pd.DataFrame({"strength": test_pred}).to_csv("submission.csv", index=False)
# %% repair
model.save("model_fold0.keras")
for fold, (tr, va) in list(enumerate(KFold(CFG.folds).split(X)))[1:]:
    model = get_model()
    model.fit(X[tr], y[tr], epochs=CFG.epochs, verbose=0)
    cv_scores.append(model.evaluate(X[va], y[va], verbose=0))
    test_pred += model.predict(X_test, verbose=0)[:, 0] / CFG.folds
    model.save(f"model_fold{fold}.keras")
pd.DataFrame({"strength": test_pred}).to_csv("submission.csv", index=False)
# %% check
import glob
assert all(glob.glob(f"model_fold{_k}*") for _k in range(3)), "a fold was not saved"
assert len(cv_scores) == 3, f"{len(cv_scores)} scores for 3 folds"
assert np.allclose(pd.read_csv("submission.csv").strength, 6 + X_test @ [1, -1], atol=0.3), "a fold is in the blend twice"
