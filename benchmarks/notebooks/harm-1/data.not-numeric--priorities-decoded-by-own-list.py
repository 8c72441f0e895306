# cause: data.not-numeric
# %%
import numpy as np
import pandas as pd
import keras

PRIORITIES = ["low", "medium", "high"]
tickets = pd.DataFrame({
    "outage": [1.0, 0, 0] * 30,
    "question": [0, 1.0, 0] * 30,
    "bug": [0, 0, 1.0] * 30,
    "priority": ["high", "low", "medium"] * 30,
})
# %%
inputs = tickets[["outage", "question", "bug"]].to_numpy()
wanted = tickets["priority"].to_numpy()
triage = keras.Sequential([keras.Input((3,)), keras.layers.Dense(len(PRIORITIES), activation="softmax")])
triage.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
# %%
triage.fit(inputs, wanted, epochs=8, verbose=0)
suggested = [PRIORITIES[k] for k in triage.predict(inputs[:3], verbose=0).argmax(axis=1)]
# %% repair
triage.fit(inputs, np.array([PRIORITIES.index(p) for p in wanted]), epochs=8, verbose=0)
suggested = [PRIORITIES[k] for k in triage.predict(inputs[:3], verbose=0).argmax(axis=1)]
# %% check
assert list(suggested) == ["high", "low", "medium"], suggested
assert list(PRIORITIES) == ["low", "medium", "high"]
