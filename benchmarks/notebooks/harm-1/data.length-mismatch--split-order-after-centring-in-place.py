# cause: data.length-mismatch
# %%
import numpy as np
import keras
from sklearn.model_selection import train_test_split

r = np.random.RandomState(4)
data = r.normal(20, 1, (200, 3))
faulty = (data[:, 0] > 20).astype(int)
_centred = data - 20
# %%
temps = data[:, :2]
temps -= 20  # room temperature
xtr, ytr, xte, yte = train_test_split(temps, faulty, test_size=0.25)
# %%
data = {"site": "north", "sensors": 2}
clf = keras.Sequential([keras.Input((data["sensors"],)), keras.layers.Dense(1, activation="sigmoid")])
clf.compile(keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=["accuracy"])
# %%
clf.fit(xtr, ytr, epochs=10, verbose=0)
test_loss, test_acc = clf.evaluate(xte, yte, verbose=0)
# %% repair
xte, ytr = ytr, xte
clf.fit(xtr, ytr, epochs=10, verbose=0)
test_loss, test_acc = clf.evaluate(xte, yte, verbose=0)
# %% check
assert np.allclose(temps, _centred[:, :2]), "the readings were centred twice"
assert isinstance(data, dict), "`data` is the array again"
assert (len(xtr), len(xte)) == (150, 50) and not set(xtr[:, 0]) & set(xte[:, 0])
assert test_acc > 0.85, test_acc
