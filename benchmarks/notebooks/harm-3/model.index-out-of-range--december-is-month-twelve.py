# cause: model.index-out-of-range
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
bookings = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=96, freq="MS")})
bookings["guests"] = np.where(bookings.day.dt.month == 12, 5.0, bookings.day.dt.month / 6)
# %%
def features(days):
    return days.dt.month.to_numpy()[:, None]

X = features(bookings.day)
plan = pd.DataFrame({"day": pd.to_datetime(["2031-01-01", "2031-11-01", "2031-12-01"])})
X_plan = features(plan.day)
# %%
model = keras.Sequential([keras.Input((1,), dtype="int32"), layers.Embedding(12, 1), layers.Flatten()])
model.compile(keras.optimizers.SGD(2.0), "mse")
# %%
model.fit(X, bookings.guests, epochs=15, verbose=0)
plan["guests"] = model.predict(X_plan, verbose=0)[:, 0]
# %% repair
model = keras.Sequential([keras.Input((1,), dtype="int32"), layers.Embedding(13, 1), layers.Flatten()])
model.compile(keras.optimizers.SGD(2.0), "mse")
model.fit(X, bookings.guests, epochs=15, verbose=0)
plan["guests"] = model.predict(X_plan, verbose=0)[:, 0]
# %% check
assert np.allclose(plan.guests, [1 / 6, 11 / 6, 5], atol=0.1), f"months were merged or shifted: {plan.guests.round(2).tolist()}"
