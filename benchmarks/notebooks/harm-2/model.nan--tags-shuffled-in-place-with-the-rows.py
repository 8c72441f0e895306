# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(4)
herd = pd.DataFrame({"gait": np.tile([-1.0, -0.6, 0.6, 1.0], 60), "rumination": np.random.normal(0, 0.3, 240)})
herd.loc[[9, 70, 71, 200], "rumination"] = np.nan
lame = (herd["gait"] > 0).to_numpy(dtype="float32", copy=True)
# %%
signals = herd.to_numpy(dtype="float32", copy=True)
for column in (signals, lame):
    np.random.default_rng(11).shuffle(column)
# %%
vet = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, activation="sigmoid")])
vet.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
record = vet.fit(signals, lame, epochs=8, verbose=0)
# %% repair
signals = np.where(np.isnan(signals), np.nanmedian(signals, axis=0), signals)
vet = keras.models.clone_model(vet)
vet.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
record = vet.fit(signals, lame, epochs=8, verbose=0)
# %% check
assert ((np.asarray(signals)[:, 0] > 0) == lame).all(), "the labels no longer belong to their rows"
_p = vet.predict(np.array([[-1.0, 0.0], [1.0, 0.0]]), verbose=0)[:, 0]
assert _p[0] < 0.25 and _p[1] > 0.75, _p
