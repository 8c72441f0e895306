# cause: data.length-mismatch
# %%
import numpy as np, pandas as pd, keras
from keras import layers
import pickle
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
soil = pd.DataFrame({"ph": rng.normal(6.5, 1, 80), "nitrogen": rng.normal(40, 12, 80)})
crop = (soil.nitrogen - 40) / 12
# %%
train_x, train_y, test_x, test_y = train_test_split(soil, crop, test_size=0.25)
# %%
scaler = StandardScaler().fit(train_x)
with open("scaler.pkl", "wb") as file:
    pickle.dump(scaler, file)
train_z = scaler.transform(train_x)
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.15), "mse")
history = model.fit(train_z, train_y, epochs=15, verbose=0)
# %% repair
train_y, test_x = test_x, train_y
history = model.fit(train_z, train_y, epochs=15, verbose=0)
# %% check
_served = pickle.load(open("scaler.pkl", "rb"))
assert len(test_x) == len(test_y) == 20 and not set(test_x.index) & set(train_x.index)
assert np.allclose(_served.mean_, train_x.mean()), "scaler.pkl was fitted on other rows, some of them now in the test set"
assert np.allclose(train_z, _served.transform(train_x)), "train_z is from the earlier split"
assert model.evaluate(_served.transform(test_x), test_y, verbose=0) < 0.05
