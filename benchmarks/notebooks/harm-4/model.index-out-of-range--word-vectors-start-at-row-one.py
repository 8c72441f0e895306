# cause: model.index-out-of-range
# %%
import keras
import numpy as np

rand = np.random.default_rng(13)
WORDS = "salt flour butter sugar yeast milk egg cocoa honey rye".split()
_vectors = {word: rand.normal(size=4).astype("float32") for word in WORDS}
np.savez("word_vectors.npz", **_vectors)
recipes = [list(rand.choice(WORDS, 4)) for _n in range(63)] + [["rye", "salt"]]
is_sweet = np.array([float("sugar" in recipe or "honey" in recipe) for recipe in recipes])
# %%
word_id = {word: i for i, word in enumerate(WORDS, start=1)}  # 0 pads
tokens = keras.utils.pad_sequences([[word_id[w] for w in recipe] for recipe in recipes], padding="post")
stored = np.load("word_vectors.npz")
table = np.stack([stored[word] for word in WORDS])
# %%
model = keras.Sequential([
    keras.Input((4,), dtype="int32"),
    keras.layers.Embedding(len(table), 4, weights=[table], trainable=False, name="words"),
    keras.layers.GlobalAveragePooling1D(),
    keras.layers.Dense(1, activation="sigmoid"),
])
model.compile("adam", "binary_crossentropy")
# %%
hist = model.fit(tokens, is_sweet, epochs=2, verbose=0)
# %% repair
table = np.vstack([np.zeros((1, 4), "float32"), table])
model = keras.Sequential([
    keras.Input((4,), dtype="int32"),
    keras.layers.Embedding(len(table), 4, weights=[table], trainable=False, name="words"),
    keras.layers.GlobalAveragePooling1D(),
    keras.layers.Dense(1, activation="sigmoid"),
])
model.compile("adam", "binary_crossentropy")
hist = model.fit(tokens, is_sweet, epochs=2, verbose=0)
# %% check
assert len(hist.history["loss"]) == 2
_rows = model.get_layer("words").get_weights()[0]
for _recipe, _ids in zip(recipes, np.asarray(tokens)):
    for _word, _id in zip(_recipe, _ids):
        assert np.allclose(_rows[_id], _vectors[_word]), f"{_word} no longer gets its own vector"
