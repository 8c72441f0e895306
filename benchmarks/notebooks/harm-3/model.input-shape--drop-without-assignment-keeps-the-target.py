# cause: model.input-shape
# %%
import numpy as np, pandas as pd, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
wine = pd.DataFrame(rng.normal(size=(96, 3)), columns=["acidity", "sugar", "alcohol"])
wine.insert(1, "quality", wine.acidity - 2 * wine.sugar + 3 * wine.alcohol)
# %%
y = wine["quality"]
X = wine.copy()
X.drop(columns="quality")
X_train, X_val, y_train, y_val = X[:72], X[72:], y[:72], y[72:]
# %%
model = keras.Sequential([keras.Input((3,)), layers.Dense(1)])
model.compile(keras.optimizers.SGD(0.1), "mse")
# %%
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=15, verbose=0)
# %% repair
X = X.drop(columns="quality")
X_train, X_val = X[:72], X[72:]
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=15, verbose=0)
# %% check
assert model.input_shape == (None, 3), "the model was widened, and reads the target as a feature"
assert np.allclose(model.predict(np.eye(3), verbose=0)[:, 0], [1, -2, 3], atol=0.2), "the wrong column was dropped"
assert history.history["val_loss"][-1] < 0.1
