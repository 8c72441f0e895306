# cause: model.input-shape
# %%
import numpy as np
from keras import Input, Sequential
from keras.layers import LSTM, Dense, Dropout

tides = np.random.default_rng(1).random((40, 10, 2), dtype="float32")
surge = tides[:, -1, 0]
stack = Sequential([Input((10, 2))], name="surge")
# %%
stack.add(Dense(6, activation="relu"))
stack.add(LSTM(5))
stack.add(Dropout(0.1))
stack.add(LSTM(3))
stack.add(Dense(1))
stack.compile(optimizer="rmsprop", loss="mse")
trace = stack.fit(tides, surge, verbose=0)
# %% repair
stack = Sequential([Input((10, 2)), Dense(6, activation="relu"), LSTM(5, return_sequences=True), Dropout(0.1), LSTM(3), Dense(1)], name="surge")
stack.compile(optimizer="rmsprop", loss="mse")
trace = stack.fit(tides, surge, verbose=0)
# %% check
_design = [(type(layer).__name__, getattr(layer, "units", None)) for layer in stack.layers]
assert _design == [("Dense", 6), ("LSTM", 5), ("Dropout", None), ("LSTM", 3), ("Dense", 1)], _design
assert stack.output_shape == (None, 1) and np.isfinite(trace.history["loss"]).all()
