# cause: data.not-numeric
# %%
import numpy as np, pandas as pd, keras
from keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
_charges = rng.uniform(0, 4, 120).round(3)
_table = pd.DataFrame({"support_calls": rng.normal(size=120), "charges": _charges.astype(str), "churn": (_charges > 2).astype(int)})
_table.loc[[5, 44, 91], ["charges", "churn"]] = [" ", 0]
_table.to_csv("telco.csv", index=False)
# %%
df = pd.read_csv("telco.csv")
X_train, X_test, y_train, y_test = train_test_split(df.drop(columns="churn"), df.churn, test_size=0.25, random_state=1)
del df
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1, activation="sigmoid")])
model.compile(keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=["accuracy"])
# %%
history = model.fit(X_train, y_train, epochs=20, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% repair
X_train, X_test = (part.assign(charges=pd.to_numeric(part.charges, errors="coerce").fillna(0)) for part in (X_train, X_test))
history = model.fit(X_train, y_train, epochs=20, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% check
_low, _high = model.predict(np.array([[0, 1.0], [0, 3.0]]), verbose=0)[:, 0]
assert _low < 0.4 and _high > 0.6, "the charges were not read as amounts"
assert np.isfinite(loss) and accuracy > 0.75, f"the test rows were read differently: accuracy {accuracy:.2f}"
assert len(X_test) == len(y_test) >= 27 and len(X_train) == len(y_train) >= 87
