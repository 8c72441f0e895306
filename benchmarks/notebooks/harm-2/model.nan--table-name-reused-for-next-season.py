# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(0)
for season, first in (("past", 0), ("next", 500)):
    hives = pd.DataFrame({"hive": range(first, first + 120), "forage": np.random.normal(size=120), "mites": np.random.normal(size=120)})
    if season == "past":
        hives["honey"] = 3 * hives["forage"]
        hives.loc[[5, 50, 90], "mites"] = np.nan
    hives.to_csv(f"{season}_season.csv", index=False)
# %%
table = pd.read_csv("past_season.csv")
features = table[["forage", "mites"]].to_numpy()
honey = table["honey"].to_numpy()
# %%
table = pd.read_csv("next_season.csv").set_index("hive")
table["visited"] = False
# %%
apiary = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
apiary.compile(keras.optimizers.SGD(0.1), "mse")
apiary.fit(features, honey, epochs=8, verbose=0)
# %% repair
features = np.where(np.isnan(features), np.nanmedian(features, axis=0), features)
apiary = keras.models.clone_model(apiary)
apiary.compile(keras.optimizers.SGD(0.1), "mse")
apiary.fit(features, honey, epochs=8, verbose=0)
# %% check
assert table.index.tolist() == list(range(500, 620)) and "visited" in table, "table is no longer next season's"
assert abs(apiary.predict(np.array([[1.0, 0.0]]), verbose=0)[0, 0] - 3) < 0.3
