# cause: model.weights-mismatch
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(1)
_z = _r.normal(size=(300, 4))
_d = pd.DataFrame(_z, columns=['ph', 'rain', 'sun', 'nitrogen'])
_d.insert(0, 'id', range(300))
_d['crop'] = _z[:, 1] + _z[:, 3]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
X, y, X_test = train.iloc[:, 1:5].values, train.crop.values, test.iloc[:, 1:5].values
def create_model(width=32):
    m = keras.Sequential([layers.Input((4,)), layers.Dense(width, activation='relu'), layers.Dense(1)])
    m.compile(keras.optimizers.Adam(.02), 'mse')
    return m
# %%
best_loss = np.inf
for width in (12, 3):
    m = create_model(width)
    loss = m.fit(X, y, epochs=3, verbose=0).history['loss'][-1]
    if loss < best_loss:
        best_loss, best_width = loss, width
        m.save_weights('best.weights.h5')
        _want = np.asarray(m(X_test))[:, 0]
print(best_width, best_loss)
# %%
final = create_model()
final.load_weights('best.weights.h5')
pd.DataFrame({'id': test.id, 'crop': final.predict(X_test, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
final = create_model(best_width)
final.load_weights('best.weights.h5')
pd.DataFrame({'id': test.id, 'crop': final.predict(X_test, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').crop, _want, atol=1e-4)
