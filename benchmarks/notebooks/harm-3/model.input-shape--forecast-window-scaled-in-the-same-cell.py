# cause: model.input-shape
# %%
import numpy as np, keras
from keras import layers
from sklearn.preprocessing import MinMaxScaler
keras.utils.set_random_seed(0)
level = (300 + 40 * np.sin(np.arange(80) / 4))[:, None]
LOOK_BACK = 6
# %%
scaler = MinMaxScaler().fit(level)
scaled = scaler.transform(level)
X = np.stack([scaled[i:i + LOOK_BACK] for i in range(len(scaled) - LOOK_BACK)])
model = keras.Sequential([keras.Input((LOOK_BACK, 1)), layers.SimpleRNN(4), layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.05), "mse")
model.fit(X, scaled[LOOK_BACK:], epochs=8, verbose=0)
window = level[-LOOK_BACK:]
# %%
window = scaler.transform(window)
forecast = []
for day in range(3):
    step = model.predict(window[:, 0], verbose=0)
    forecast.append(scaler.inverse_transform(step)[0, 0])
    window = np.vstack([window[1:], step])
# %% repair
for day in range(3):
    step = model.predict(window[None], verbose=0)
    forecast.append(scaler.inverse_transform(step)[0, 0])
    window = np.vstack([window[1:], step])
# %% check
_window = scaled[-6:]
for _day in range(3):
    _window = np.vstack([_window[1:], model.predict(_window[None], verbose=0)])
assert len(forecast) == 3 and np.allclose(forecast, scaler.inverse_transform(_window[-3:])[:, 0], atol=0.01), "the window was scaled twice"
assert int(model.optimizer.iterations.numpy()) == 24, "the model was trained again"
