# cause: data.length-mismatch
# %%
import numpy as np
import keras

hours = np.arange(200)
load = np.sin(2 * np.pi * hours / 12).astype("float32")
# %%
# forecast the next hour from the six before it
LOOKBACK = 6
past = np.stack([load[t - LOOKBACK:t] for t in range(LOOKBACK, len(load))])
next_hour = load
# %%
forecaster = keras.Sequential([keras.Input((LOOKBACK,)), keras.layers.Dense(1)])
forecaster.compile(optimizer=keras.optimizers.SGD(0.1), loss="mse")
forecaster.fit(past, next_hour, epochs=8, verbose=0)
# %% repair
next_hour = load[LOOKBACK:]
forecaster.fit(past, next_hour, epochs=8, verbose=0)
# %% check
_wave = np.sin(2 * np.pi * np.arange(18) / 12)
_got = forecaster.predict(np.stack([_wave[t:t + 6] for t in range(12)]), verbose=0).ravel()
assert np.abs(_got - _wave[6:]).max() < 0.15, "the model predicts some other hour than the next"
