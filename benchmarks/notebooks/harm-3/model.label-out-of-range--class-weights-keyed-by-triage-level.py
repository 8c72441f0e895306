# cause: model.label-out-of-range
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
# the second symptom is level 2 three times in four, and level 1 otherwise
symptom = np.repeat([0, 1, 2], 32)
X = np.eye(3, dtype="float32")[symptom]
level = np.where((symptom == 1) & (np.arange(96) % 4 == 0), 1, symptom + 1)
# %%
LEVELS = np.unique(level)
cost = {1: 12.0, 2: 1.0, 3: 1.0}  # missing a level 1 patient is far worse
model = keras.Sequential([keras.Input((3,)), layers.Dense(len(LEVELS), activation="softmax")])
model.compile(keras.optimizers.Adam(0.15), "sparse_categorical_crossentropy")
# %%
model.fit(X, level, class_weight=cost, epochs=20, verbose=0)
triage = LEVELS[model.predict(np.eye(3), verbose=0).argmax(axis=1)]
# %% repair
model.fit(X, level - 1, class_weight={key - 1: weight for key, weight in cost.items()}, epochs=20, verbose=0)
triage = LEVELS[model.predict(np.eye(3), verbose=0).argmax(axis=1)]
# %% check
assert list(triage) == [1, 1, 3], f"the costs or the decoding belong to other levels: {triage}"
