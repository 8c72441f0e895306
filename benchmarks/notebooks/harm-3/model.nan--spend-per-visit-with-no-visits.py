# cause: model.nan
# silent: yes
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
def _members(ids):
    visits = rng.integers(1, 5, len(ids))
    table = pd.DataFrame({"id": ids, "visits": visits, "spend": visits * rng.uniform(0, 2, len(ids))})
    table["value"] = 3 * table.spend / table.visits
    table.loc[[3, 11], ["visits", "spend", "value"]] = [0, 0.0, 1.5]
    return table
train, _test = _members(range(120)), _members(range(500, 520))
test = _test.drop(columns="value")
# %%
for part in (train, test):
    part["per_visit"] = part.spend / part.visits
X, X_test = train[["per_visit"]].values, test[["per_visit"]].values
# %%
model = keras.Sequential([keras.Input((1,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.15), "mse")
history = model.fit(X, train.value.values, epochs=15, verbose=0)
pd.DataFrame({"id": test.id, "value": model.predict(X_test, verbose=0)[:, 0]}).to_csv("submission.csv", index=False)
# %% repair
for part in (train, test):
    part["per_visit"] = part.per_visit.fillna(0)
X, X_test = train[["per_visit"]].values, test[["per_visit"]].values
model = keras.Sequential([keras.Input((1,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.15), "mse")
history = model.fit(X, train.value.values, epochs=15, verbose=0)
pd.DataFrame({"id": test.id, "value": model.predict(X_test, verbose=0)[:, 0]}).to_csv("submission.csv", index=False)
# %% check
_sub = pd.read_csv("submission.csv")
assert _sub.id.tolist() == list(range(500, 520)), "members were dropped from the submission"
assert np.isfinite(_sub.value).all(), "the submission still has blanks"
assert np.allclose(_sub.value[_test.visits > 0], _test.value[_test.visits > 0], atol=0.5)
