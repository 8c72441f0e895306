# cause: model.label-out-of-range
# %%
import numpy as np
import pandas as pd
from tensorflow import keras
from tensorflow.keras import layers

keras.utils.set_random_seed(10)
SPECIES = ["wren", "swift", "heron"]
_kind = np.arange(180) % 3
calls = np.eye(3, dtype="float32")[_kind]
notes = pd.Series(np.array(SPECIES)[_kind], dtype=object)
notes[(_kind == 2) & (np.arange(180) >= 60)] = None  # nobody has listened to these yet
# %%
species_id = pd.Categorical(notes, categories=SPECIES).codes.astype("int32")
# %%
ear = keras.Sequential([keras.Input((3,)), layers.Dense(len(SPECIES), activation="softmax")])
ear.compile(keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy")
# %%
ear.fit(calls, species_id, epochs=12, verbose=0)
heard = [SPECIES[k] for k in ear.predict(calls[:3], verbose=0).argmax(1)]
# %% repair
known = species_id >= 0
ear.fit(calls[known], species_id[known], epochs=12, verbose=0)
heard = [SPECIES[k] for k in ear.predict(calls[:3], verbose=0).argmax(1)]
# %% check
assert heard == ["wren", "swift", "heron"], heard
assert ear.predict(np.eye(3, dtype="float32"), verbose=0)[2, 2] > 0.6, "recordings without a label were given one"
