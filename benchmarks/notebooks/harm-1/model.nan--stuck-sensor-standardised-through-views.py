# cause: model.nan
# silent: yes
# %%
import numpy as np
from keras import Input, Sequential
from keras.layers import Dense
from keras.optimizers import SGD

readings = np.random.default_rng(1).normal(50, 8, (200, 3))
readings[:, 2] = 4.0  # this probe never moved
wear = (readings[:, 0] - 50) / 8
# %%
early, late = readings[:160], readings[160:]
mu, sigma = early.mean(axis=0), early.std(axis=0)
readings -= mu
readings /= sigma
# %%
model = Sequential([Input((3,)), Dense(1)])
model.compile(SGD(0.1), "mse")
history = model.fit(early, wear[:160], epochs=8, verbose=0)
late_wear = model.predict(late, verbose=0).ravel()
# %% repair
readings[:, 2] = 0
model = Sequential([Input((3,)), Dense(1)])
model.compile(SGD(0.1), "mse")
history = model.fit(early, wear[:160], epochs=8, verbose=0)
late_wear = model.predict(late, verbose=0).ravel()
# %% check
assert np.isfinite(history.history["loss"]).all()
assert len(late_wear) == 40 and np.abs(late_wear - wear[160:]).max() < 0.2, "the later readings were not prepared like the early ones"
assert abs(mu[0] - 50) < 3 and abs(sigma[0] - 8) < 2, "mu and sigma now describe data that was already standardised"
