# cause: model.label-out-of-range
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
CLASSES = ["field", "road", "water"]
VOID = 255  # not surveyed
_cover = rng.integers(0, 3, (24, 4, 4))
tiles = np.eye(3, dtype="float32")[_cover]
masks = np.where((_cover == 1) & (rng.random(_cover.shape) < 0.7), VOID, _cover).astype("uint8")
# %%
def segmenter(n_classes):
    inputs = keras.Input((4, 4, 3))
    return keras.Model(inputs, layers.Conv2D(n_classes, 1, activation="softmax")(inputs))

model = segmenter(len(CLASSES))
model.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
# %%
history = model.fit(tiles, masks, batch_size=8, epochs=10, verbose=0)
land_use = model.predict(tiles, verbose=0).argmax(-1)
# %% repair
model.compile(keras.optimizers.Adam(0.2), keras.losses.SparseCategoricalCrossentropy(ignore_class=VOID))
history = model.fit(tiles, masks, batch_size=8, epochs=10, verbose=0)
land_use = model.predict(tiles, verbose=0).argmax(-1)
# %% check
assert land_use.shape == _cover.shape and (land_use == _cover).all(), f"unsurveyed pixels were learnt as a class: roads come out as {np.unique(land_use[_cover == 1])}"
