# cause: data.not-numeric
# %%
import numpy as np, pandas as pd, keras
from keras import layers
from sklearn.preprocessing import LabelEncoder
keras.utils.set_random_seed(0)
cars = pd.DataFrame({"fuel": ["diesel", "electric", "hybrid", "petrol"] * 16, "gearbox": ["auto"] * 32 + ["manual"] * 32})
cars["tax"] = cars.fuel.map({"diesel": 1.0, "electric": 2.0, "hybrid": 3.0, "petrol": 4.0}) + (cars.gearbox == "manual")
cars.to_csv("train.csv", index=False)
pd.DataFrame({"fuel": ["petrol", "hybrid", "petrol"], "gearbox": ["manual"] * 3}).to_csv("test.csv", index=False)
# %%
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
FEATURES = ["fuel", "gearbox"]
le = LabelEncoder()
for column in FEATURES:
    train[column] = le.fit_transform(train[column])
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.05, momentum=0.7), "mse")
model.fit(train[FEATURES], train.tax, epochs=20, batch_size=16, verbose=0)
# %%
tax = model.predict(test[FEATURES], verbose=0)[:, 0]
# %% repair
raw = pd.read_csv("train.csv")
for column in FEATURES:
    test[column] = LabelEncoder().fit(raw[column]).transform(test[column])
tax = model.predict(test[FEATURES], verbose=0)[:, 0]
# %% check
assert np.allclose(tax, [5, 4, 5], atol=0.3), f"the test cars have other codes than the training cars: {tax}"
assert int(model.optimizer.iterations.numpy()) == 80, "the model was trained again"
