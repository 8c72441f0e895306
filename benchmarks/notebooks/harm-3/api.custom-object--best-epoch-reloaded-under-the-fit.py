# cause: api.custom-object
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(64, 3)).astype("float32"); y = 4 * X[:, 0]
X_val = rng.normal(size=(32, 3)).astype("float32"); y_val = 2 * X_val[:, 0]
# %%
class Gate(layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(shape=(shape[-1],), initializer="zeros")

    def call(self, x):
        return keras.ops.sum(x * self.gain, axis=-1, keepdims=True)

model = keras.Sequential([keras.Input((3,)), Gate()])
model.compile(keras.optimizers.SGD(0.05), "mse")
# %%
history = model.fit(X, y, validation_data=(X_val, y_val), epochs=15, verbose=0,
                    callbacks=[keras.callbacks.ModelCheckpoint("best.keras", save_best_only=True)])
best = keras.models.load_model("best.keras")
val_pred = best.predict(X_val, verbose=0)[:, 0]
# %% repair
best = keras.models.load_model("best.keras", custom_objects={"Gate": Gate})
val_pred = best.predict(X_val, verbose=0)[:, 0]
# %% check
assert np.mean((val_pred - y_val) ** 2) < 0.5, "the predictions do not come from the best epoch"
_kept = keras.models.load_model("best.keras", custom_objects={"Gate": Gate})
assert _kept.evaluate(X_val, y_val, verbose=0) < 0.5, "best.keras was overwritten by a worse epoch"
assert int(model.optimizer.iterations.numpy()) == 30, "the model was trained again"
