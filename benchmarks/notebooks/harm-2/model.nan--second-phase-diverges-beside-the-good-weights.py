# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np

keras.utils.set_random_seed(6)
strain = np.random.normal(size=(192, 3)).astype("float32")
load = strain @ np.array([40, -25, 15], "float32")

def gauge():
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
# %%
keep_best = keras.callbacks.ModelCheckpoint("bridge.weights.h5", monitor="loss", save_best_only=True, save_weights_only=True)
bridge = gauge()
bridge.compile(keras.optimizers.SGD(0.1), "mse")
bridge.fit(strain, load, epochs=10, verbose=0, callbacks=[keep_best])
# %%
bridge.compile(keras.optimizers.SGD(learning_rate=1e4), "mse")  # meant 1e-4
polish = bridge.fit(strain, load, epochs=3, verbose=0, callbacks=[keep_best])
# %% repair
bridge.load_weights("bridge.weights.h5")
bridge.compile(keras.optimizers.SGD(learning_rate=1e-4), "mse")
polish = bridge.fit(strain, load, epochs=3, verbose=0, callbacks=[keep_best])
# %% check
_saved = gauge()
_saved.load_weights("bridge.weights.h5")
for _name, _model in {"bridge.weights.h5": _saved, "bridge": bridge}.items():
    _error = np.mean((_model.predict(strain, verbose=0)[:, 0] - load) ** 2)
    assert _error < 1, f"the first phase's training is gone from {_name}: loss {_error:.4g}"
