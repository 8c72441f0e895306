# cause: model.label-out-of-range
# %%
import numpy as np
import keras

stars = np.tile(np.arange(1, 6), 24)
reviews = np.eye(5, dtype="float32")[stars - 1]
# %%
rater = keras.Sequential([keras.Input((5,)), keras.layers.Dense(5, activation="softmax")])
rater.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")

def predict_stars(batch):
    return rater.predict(batch, verbose=0).argmax(axis=-1) + 1
# %%
rater.fit(reviews, stars, epochs=8, verbose=0)
stars_off = np.abs(predict_stars(reviews) - stars).mean()
# %% repair
rater.fit(reviews, stars - 1, epochs=8, verbose=0)
stars_off = np.abs(predict_stars(reviews) - stars).mean()
# %% check
_got = predict_stars(np.eye(5, dtype="float32")).tolist()
assert _got == [1, 2, 3, 4, 5], _got
assert stars_off == 0, f"a perfect model is reported as {stars_off} stars off"
