# cause: model.loss-mismatch
# %%
import numpy as np
import keras
from sklearn.preprocessing import MultiLabelBinarizer

TAGS = ["quick", "spicy", "vegan"]
ingredients = np.random.default_rng(12).choice([-1.0, 1.0], (128, 3))
recipe_tags = [[t for t, v in zip(TAGS, row) if v > 0] for row in ingredients]
# %%
mlb = MultiLabelBinarizer()
Y = mlb.fit_transform(recipe_tags)
tagger = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, activation="sigmoid")])
tagger.compile(keras.optimizers.Adam(0.2), loss="sparse_categorical_crossentropy")
# %%
tagger.fit(ingredients, Y, epochs=8, verbose=0)
found = mlb.inverse_transform(tagger.predict(ingredients, verbose=0) > 0.5)
# %% repair
tagger.compile(keras.optimizers.Adam(0.2), loss="binary_crossentropy")
tagger.fit(ingredients, Y, epochs=8, verbose=0)
found = mlb.inverse_transform(tagger.predict(ingredients, verbose=0) > 0.5)
# %% check
_right = np.mean([list(a) == b for a, b in zip(found, recipe_tags)])
assert _right > 0.97, f"only {_right:.0%} of recipes get all their tags"
