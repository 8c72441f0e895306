# cause: data.length-mismatch
# %%
import keras, numpy as np

keras.utils.set_random_seed(0)
weather = np.random.rand(120, 3).astype("float32")
riders = weather @ np.array([3, 1, -2], "float32") + np.linspace(0, 6, 120, dtype="float32") ** 2
weather_fit, weather_holdout = weather[:90], weather[90:]
riders_fit, riders_holdout = riders[:90], riders[90:]
# %%
ferry = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
ferry.compile(optimizer=keras.optimizers.SGD(0.2), loss="mae")
ferry.fit(x=weather_fit, y=riders_fit, epochs=6, verbose=0)
# %%
holdout_mae = ferry.evaluate(x=weather_fit, y=riders_holdout, verbose=0)
# %% repair
holdout_mae = ferry.evaluate(x=weather_holdout, y=riders_holdout, verbose=0)
# %% check
assert int(ferry.optimizer.iterations.numpy()) == 18, "the model was trained again"
_want = np.abs(ferry.predict(weather[90:], verbose=0)[:, 0] - riders[90:]).mean()
assert abs(holdout_mae - _want) < 1e-3, f"holdout_mae is {holdout_mae:.3f}; on the holdout it is {_want:.3f}"
