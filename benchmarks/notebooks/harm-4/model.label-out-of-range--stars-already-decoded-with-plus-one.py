# cause: model.label-out-of-range
# %%
import json

import keras
import numpy as np

keras.utils.set_random_seed(9)
stars = np.arange(150) % 5 + 1
review_vecs = np.eye(5, dtype="float32")[stars - 1]
unrated = np.eye(5, dtype="float32")[[4, 0, 2, 1, 3]]
# %%
def to_stars(probabilities):
    return (probabilities.argmax(axis=-1) + 1).tolist()


vec = keras.Input((5,))
rater = keras.Model(vec, keras.layers.Dense(5, activation="softmax")(vec))
rater.compile(optimizer=keras.optimizers.Adam(0.1), loss=keras.losses.SparseCategoricalCrossentropy())
# %%
rater.fit(review_vecs, stars, epochs=10, verbose=0)
with open("ratings.json", "w") as out:
    json.dump(to_stars(rater.predict(unrated, verbose=0)), out)
# %% repair
rater.fit(review_vecs, stars - 1, epochs=10, verbose=0)
with open("ratings.json", "w") as out:
    json.dump(to_stars(rater.predict(unrated, verbose=0)), out)
# %% check
_written = json.load(open("ratings.json"))
assert _written == [5, 1, 3, 2, 4], f"the ratings are decoded wrongly: {_written}"
