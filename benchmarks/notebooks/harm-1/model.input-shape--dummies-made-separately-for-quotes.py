# cause: model.input-shape
# %%
import numpy as np
import pandas as pd
import keras

trips = pd.DataFrame({"vehicle": ["bike", "car", "truck", "van"] * 30, "km": np.linspace(-1, 1, 120)})
trips["fare"] = trips.vehicle.map({"bike": 1, "car": 3, "truck": 9, "van": 6}) + trips.km
quotes = pd.DataFrame({"vehicle": ["van", "car", "truck", "car"], "km": [0.0, 0.5, -0.5, 0.0]})
# %%
X = pd.get_dummies(trips[["km", "vehicle"]], dtype=float)
fares = keras.Sequential([keras.Input((X.shape[1],)), keras.layers.Dense(1)])
fares.compile(keras.optimizers.SGD(0.2), "mse")
fares.fit(X, trips.fare, epochs=10, batch_size=12, verbose=0)
# %%
X_new = pd.get_dummies(quotes[["km", "vehicle"]], dtype=float)
quotes["fare"] = fares.predict(X_new, verbose=0)[:, 0]
# %% repair
X_new = X_new.reindex(columns=X.columns, fill_value=0.0)
quotes["fare"] = fares.predict(X_new, verbose=0)[:, 0]
# %% check
assert np.allclose(quotes["fare"], [6, 3.5, 8.5, 3], atol=0.3), f"vehicles were priced as other vehicles: {quotes['fare'].tolist()}"
assert int(fares.optimizer.iterations.numpy()) == 100
