# cause: memory.gpu-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=200
# %%
import keras
import numpy as np

keras.utils.set_random_seed(0)
tiles = np.random.rand(512, 4, 4, 1).astype("float32")
settings = {"batch": 256, "steps": 2, "zoom": 16}

def feeder(array, size):
    while True:
        for at in range(0, len(array), size):
            yield (array[at:at + size],)
# %%
cloud_cover = keras.Sequential([
    keras.Input((4, 4, 1)),
    keras.layers.UpSampling2D(settings["zoom"]),
    keras.layers.Conv2D(64, 1, activation="relu"),
    keras.layers.GlobalAveragePooling2D(),
    keras.layers.Dense(1),
])
# %%
cover = cloud_cover.predict(feeder(tiles, settings["batch"]), steps=settings["steps"], verbose=0)
# %% repair
settings.update(batch=32, steps=16)
cover = cloud_cover.predict(feeder(tiles, settings["batch"]), steps=settings["steps"], verbose=0)
# %% check
assert len(cover) == 512, f"{len(cover)} predictions for 512 tiles"
assert settings["zoom"] == 16
assert np.allclose(cover[::37], cloud_cover.predict(tiles[::37], verbose=0), atol=1e-4), "the predictions are not in the tiles' order"
