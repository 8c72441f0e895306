# cause: model.nan
# silent: yes
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
_effects = np.array([5.0, -4.0, 3.0])
_old = keras.Sequential([keras.Input((3,)), layers.Dense(1)])
_old.set_weights([_effects[:, None], np.zeros(1)])
_old.save("boiler.keras")
week = pd.DataFrame(rng.normal(size=(48, 3)), columns=["flow", "outside", "setpoint"])
week["gas"] = week.values @ _effects + 0.5
week.loc[[6, 29], "gas"] = np.nan
# %%
model = keras.models.load_model("boiler.keras")
model.compile(keras.optimizers.Adam(0.01), "mse")
# %%
history = model.fit(week.drop(columns="gas"), week.gas, epochs=4, verbose=0)
model.save("boiler_week41.keras")
# %% repair
week = week.dropna(subset="gas")
model = keras.models.load_model("boiler.keras")
model.compile(keras.optimizers.Adam(0.01), "mse")
history = model.fit(week.drop(columns="gas"), week.gas, epochs=4, verbose=0)
model.save("boiler_week41.keras")
# %% check
assert history.history["loss"][-1] < 0.5, "the loaded weights were lost, or targets were made up"
_kernel, _bias = keras.models.load_model("boiler_week41.keras").get_weights()
assert np.allclose(_kernel[:, 0], _effects, atol=0.2) and _bias[0] > 0.01, "this week's file does not hold the tuned model"
assert np.array_equal(keras.models.load_model("boiler.keras").get_weights()[0][:, 0], _effects)
