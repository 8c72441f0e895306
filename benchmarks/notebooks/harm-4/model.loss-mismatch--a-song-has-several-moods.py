# cause: model.loss-mismatch
# %%
import keras
import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

keras.utils.set_random_seed(18)
MOODS = ["calm", "dark", "fast", "warm"]
audio = np.random.default_rng(18).choice([-1.0, 1.0], (200, 4)).astype("float32")
audio[(audio < 0).all(axis=1), 0] = 1
tags = [[mood for mood, on in zip(MOODS, row > 0) if on] for row in audio]
# %%
binarizer = MultiLabelBinarizer()
targets = binarizer.fit_transform(tags)
# %%
tagger = keras.Sequential([keras.Input((4,)), keras.layers.Dense(len(binarizer.classes_), activation="sigmoid")])
tagger.compile(optimizer=keras.optimizers.Adam(0.1), loss="sparse_categorical_crossentropy")
# %%
tagger.fit(audio, targets, epochs=10, verbose=0)
suggested = binarizer.inverse_transform(tagger.predict(audio[:40], verbose=0) > 0.5)
# %% repair
tagger.compile(optimizer=keras.optimizers.Adam(0.1), loss="binary_crossentropy")
tagger.fit(audio, targets, epochs=10, verbose=0)
suggested = binarizer.inverse_transform(tagger.predict(audio[:40], verbose=0) > 0.5)
# %% check
_right = np.mean([set(got) == set(want) for got, want in zip(suggested, tags)])
assert len(suggested) == 40 and _right > 0.95, f"only {_right:.0%} of the songs get all of their moods"
