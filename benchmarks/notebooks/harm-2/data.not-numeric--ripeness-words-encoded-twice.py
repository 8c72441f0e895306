# cause: data.not-numeric
# twice: yes
# %%
import keras
import numpy as np
import pandas as pd

keras.utils.set_random_seed(0)
crate = pd.DataFrame(np.tile(np.eye(4), (20, 1)), columns=["green", "yellow", "spots", "brown"])
crate["stage"] = ["unripe", "ripe", "overripe", "spoilt"] * 20
colour, stage = crate.drop(columns="stage"), crate["stage"]
# %%
sorter = keras.Sequential()
sorter.add(keras.Input((4,)))
sorter.add(keras.layers.Dense(4, activation="softmax"))
sorter.compile(loss="sparse_categorical_crossentropy", optimizer=keras.optimizers.Adam(0.2))
# %%
sorter.fit(colour, stage, epochs=10, verbose=0)
# %% repair
stage_ids, stage_names = pd.factorize(stage)
sorter.fit(colour, stage_ids, epochs=10, verbose=0)
# %% check
assert len(stage) == 80 and len(np.unique(np.asarray(stage).astype(str), axis=0)) == 4, "the labels lost their four stages"
_p = sorter.predict(np.eye(4), verbose=0)
assert len(set(_p.argmax(axis=1))) == 4 and _p.max(axis=1).min() > 0.7, _p.round(2)
