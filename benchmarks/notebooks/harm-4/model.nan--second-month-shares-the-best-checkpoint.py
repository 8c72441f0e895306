# cause: model.nan
# silent: yes
# %%
import keras
import numpy as np

keras.utils.set_random_seed(23)
source = np.random.default_rng(23)
slope = np.array([3.0, -4.0, 2.0], "float32")
flow_a, flow_b, flow_val = (source.normal(size=(n, 3)).astype("float32") for n in (256, 32, 64))
level_a, level_b, level_val = flow_a @ slope, flow_b @ slope, flow_val @ slope
flow_b[7, 1] = np.nan
# %%
river = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
river.compile(keras.optimizers.SGD(0.05), "mse")
keep_best = keras.callbacks.ModelCheckpoint("river.keras", monitor="val_loss", save_best_only=True)
# %%
river.fit(flow_a, level_a, validation_data=(flow_val, level_val), epochs=10, callbacks=[keep_best], verbose=0)
# %%
# top up with the second month
top_up = river.fit(flow_b, level_b, validation_data=(flow_val, level_val), epochs=2, callbacks=[keep_best], verbose=0)
# %% repair
river = keras.models.load_model("river.keras")
whole = np.isfinite(flow_b).all(axis=1)
top_up = river.fit(
    flow_b[whole], level_b[whole], validation_data=(flow_val, level_val), epochs=2, callbacks=[keep_best], verbose=0
)
# %% check
assert np.isfinite(top_up.history["loss"]).all()
assert river.evaluate(flow_val, level_val, verbose=0) < 0.5, "the first month's training was thrown away"
# %% intact
_kept = keras.models.load_model("river.keras").evaluate(flow_val, level_val, verbose=0)
assert _kept < 0.01, f"the best checkpoint was overwritten: loss {_kept:.3g}"
