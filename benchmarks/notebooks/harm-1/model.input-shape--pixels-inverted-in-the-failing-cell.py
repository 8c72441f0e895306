# cause: model.input-shape
# twice: yes
# %%
import numpy as np
import keras
from keras.layers import Conv2D, Dense, Flatten

glyphs = np.random.default_rng(13).integers(0, 256, (40, 36)).astype("float32")
letter = np.arange(40) % 4
_ink = 1 - glyphs / 255
# %%
ocr = keras.Sequential([keras.Input((6, 6, 1)), Conv2D(2, 3, activation="relu"), Flatten(), Dense(4, activation="softmax")])
ocr.compile("adam", "sparse_categorical_crossentropy")
# %%
glyphs = 1 - glyphs / 255  # white ink on black
fitted = ocr.fit(glyphs, letter, epochs=2, verbose=0)
# %% repair
ocr.compile("adam", "sparse_categorical_crossentropy")
fitted = ocr.fit(glyphs.reshape(-1, 6, 6, 1), letter, epochs=2, verbose=0)
# %% check
assert np.allclose(np.reshape(glyphs, (40, 36)), _ink, atol=1e-5), "the pixels were scaled and inverted more than once"
assert len(fitted.history["loss"]) == 2 and any(isinstance(layer, Conv2D) for layer in ocr.layers)
