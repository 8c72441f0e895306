# cause: api.custom-object, api.keras3
# mentions: Lambda
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the simulator's recordings
_r = np.random.default_rng(0)
frames = _r.integers(0, 256, (72, 12, 16, 3)).astype('float32')
angles = (frames[:, :, :8].mean((1, 2, 3)) - frames[:, :, 8:].mean((1, 2, 3))) / 20
# %%
X_train, X_valid, y_train, y_valid = train_test_split(frames, angles, test_size=0.25, random_state=0)
def nvidia_model():
    model = Sequential()
    model.add(Input((12, 16, 3)))
    model.add(Lambda(lambda x: x / 127.5 - 1.0))
    model.add(Cropping2D(((2, 2), (0, 0))))
    model.add(Conv2D(4, 3, strides=2, activation='elu'))
    model.add(Flatten())
    model.add(Dense(1))
    model.compile(Adam(1e-3), 'mean_squared_error')
    return model
# %%
model = nvidia_model()
model.fit(X_train, y_train, epochs=2, verbose=0)
model.save('model.keras')
_want = model(X_valid).numpy().ravel()
del model
# %%
# drive.py
driver = load_model('model.keras')
steering = [float(driver.predict(frame, verbose=0)[0, 0]) for frame in X_valid[:4]]
print(steering)
# %% repair
# drive.py
driver = load_model('model.keras', safe_mode=False)
steering = [float(driver.predict(frame[None], verbose=0)[0, 0]) for frame in X_valid[:4]]
print(steering)
# %% check
assert np.allclose(steering, _want[:4], atol=1e-4)
