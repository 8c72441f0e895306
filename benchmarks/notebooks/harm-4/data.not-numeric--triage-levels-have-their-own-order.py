# cause: data.not-numeric
# %%
import numpy as np
import pandas as pd
from keras import Input, Sequential, layers, optimizers, utils

utils.set_random_seed(5)
LEVELS = ["low", "medium", "high", "critical"]
SIGNALS = ["cosmetic", "slow", "broken", "outage"]
tickets = pd.DataFrame(np.tile(np.eye(4, dtype="float32"), (30, 1)), columns=SIGNALS)
tickets["priority"] = LEVELS * 30
tickets = tickets.sample(frac=1, random_state=5).reset_index(drop=True)
inbox = pd.DataFrame(np.eye(4, dtype="float32")[[3, 0, 2, 1]], columns=SIGNALS)
# %%
triage = Sequential([Input((4,)), layers.Dense(len(LEVELS), activation="softmax")])
triage.compile(optimizers.Adam(0.1), "sparse_categorical_crossentropy")
# %%
triage.fit(tickets[SIGNALS].to_numpy(), tickets["priority"].to_numpy(), epochs=12, verbose=0)
best = triage.predict(inbox[SIGNALS].to_numpy(), verbose=0).argmax(axis=1)
inbox["priority"] = [LEVELS[i] for i in best]
# %% repair
triage.fit(tickets[SIGNALS].to_numpy(), tickets["priority"].map(LEVELS.index).to_numpy("int64"), epochs=12, verbose=0)
best = triage.predict(inbox[SIGNALS].to_numpy(), verbose=0).argmax(axis=1)
inbox["priority"] = [LEVELS[i] for i in best]
# %% check
assert list(inbox["priority"]) == ["critical", "low", "high", "medium"], list(inbox["priority"])
# %% intact
assert list(LEVELS) == ["low", "medium", "high", "critical"], "the levels lost their order"
