# cause: model.label-out-of-range
# %%
import numpy as np
from tensorflow import keras

quarter = np.arange(96) % 4 + 1
sales_mix = np.eye(4)[np.arange(96) % 4]
_shifted_by_hand = False
# %%
season = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, activation="softmax")])
season.compile(keras.optimizers.Adam(0.2), keras.losses.SparseCategoricalCrossentropy())
# %%
season.fit(sales_mix, quarter, epochs=8, verbose=0)
# %% meanwhile
quarter -= 1
_shifted_by_hand = True
# %% repair
season.fit(sales_mix, quarter, epochs=8, verbose=0)
# %% check
_got = season.predict(np.eye(4), verbose=0).argmax(1).tolist()
assert _got == [0, 1, 2, 3] or (_got == [1, 2, 3, 4] and not _shifted_by_hand), _got
assert len(season.history.history["loss"]) == 8
# %% intact
assert not _shifted_by_hand or quarter[:4].tolist() == [0, 1, 2, 3], f"the user's own correction was undone or repeated: {quarter[:4]}"
