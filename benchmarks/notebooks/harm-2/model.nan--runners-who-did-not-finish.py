# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(0)
race = pd.DataFrame({"pace": np.linspace(-1, 1, 200), "sleep": np.random.normal(0, 0.5, 200)})
race["hours"] = 4 + 2 * race["pace"]
race.loc[(race["pace"] > 0.2) & (race.index % 4 > 0), "hours"] = np.nan
race.loc[[3, 44, 87], "sleep"] = np.nan
# %%
form = race.copy()
hours = form.pop("hours")
# %%
timer = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
timer.compile(keras.optimizers.SGD(0.15), "mse")
splits = timer.fit(form, hours, batch_size=16, epochs=10, verbose=0)
# %% repair
finished = hours.notna()
form, hours = form[finished].fillna(form.median()), hours[finished]
timer = keras.models.clone_model(timer)
timer.compile(keras.optimizers.SGD(0.15), "mse")
splits = timer.fit(form, hours, batch_size=16, epochs=10, verbose=0)
# %% check
_slow = timer.predict(np.array([[1.0, 0.0]]), verbose=0)[0, 0]
assert abs(_slow - 6) < 0.25, f"the slowest runner is given {_slow:.2f} hours, not 6: finishing times were made up"
assert race["hours"].notna().sum() <= 140, "the table now holds times for runners who did not finish"
