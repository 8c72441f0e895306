# cause: model.input-shape
# %%
import numpy as np, keras
from keras import layers
from PIL import Image
keras.utils.set_random_seed(0)
_ramp = np.tile(np.linspace(0, 255, 24), (12, 1))
for _name, _pixels in {"a.png": _ramp, "b.png": _ramp[:, ::-1], "c.png": _ramp / 2}.items():
    Image.fromarray(_pixels.astype("uint8")).save(_name)
# how much brighter the right half of a number plate is than the left
_kernel = np.tile(np.repeat([-1, 1], 4), 4)[:, None] / 16
_net = keras.Sequential([keras.Input((4, 8)), layers.Conv1D(8, 1, use_bias=False), layers.Flatten(), layers.Dense(1, use_bias=False)])
_net.set_weights([np.eye(8)[None], _kernel])
_net.save("glare.keras")
# %%
HEIGHT, WIDTH = 4, 8
model = keras.models.load_model("glare.keras")

def load_plate(path):
    return np.asarray(Image.open(path).resize((HEIGHT, WIDTH))) / 255

plates = np.stack([load_plate(path) for path in ["a.png", "b.png", "c.png"]])
# %%
glare = model.predict(plates, verbose=0)[:, 0]
# %% repair
def load_plate(path):
    return np.asarray(Image.open(path).resize((WIDTH, HEIGHT))) / 255

plates = np.stack([load_plate(path) for path in ["a.png", "b.png", "c.png"]])
glare = model.predict(plates, verbose=0)[:, 0]
# %% check
assert np.allclose(glare, [0.52, -0.52, 0.26], atol=0.08), f"the plates were turned or scrambled, not resized: {glare}"
