# cause: memory.gpu-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=200
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.random((32, 8), dtype="float32"); y = X[:, 0]
archive = rng.integers(0, 100, (1200, 8)).astype("float32")
_percent = archive.copy()
# %%
model = keras.Sequential([keras.Input((8,)), layers.RepeatVector(1000), layers.Dense(64, activation="relu"),
                          layers.GlobalAveragePooling1D(), layers.Dense(1)])
model.compile("adam", "mse")
# %%
history = model.fit(X, y, batch_size=8, epochs=3, verbose=0, callbacks=[keras.callbacks.CSVLogger("log.csv", append=True)])
archive /= 100
scores = model.predict(archive, batch_size=len(archive), verbose=0)
# %% repair
scores = model.predict(archive, batch_size=32, verbose=0)
# %% check
assert int(model.optimizer.iterations.numpy()) == 12 and len(pd.read_csv("log.csv")) == 3, "the finished fit ran again"
assert len(scores) == 1200
assert np.allclose(scores[-16:], model.predict(_percent[-16:] / 100, verbose=0), atol=1e-4), "the archive was scaled twice"
