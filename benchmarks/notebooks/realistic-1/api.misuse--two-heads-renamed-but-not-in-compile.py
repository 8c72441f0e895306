# cause: api.misuse, model.loss-mismatch, api.keras3
# mentions: price
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for listings.csv
_r = np.random.default_rng(6)
listings = pd.DataFrame(_r.normal(size=(256, 5)), columns=['area', 'rooms', 'age', 'distance', 'floor'])
listings['price'] = 2 * listings.area - listings.distance + 5
listings['sold'] = (listings.age < 0).astype(int)
# %%
FEATURES = ['area', 'rooms', 'age', 'distance', 'floor']
train, valid = listings[:192], listings[192:]
def format_output(frame):
    return {'price': frame.price.values.astype('float32'), 'sold': frame.sold.values.astype('float32')}
# %%
inputs = keras.Input(shape=(len(FEATURES),))
trunk = layers.Dense(16, activation='relu')(inputs)
price = layers.Dense(1, name='price')(trunk)
sold = layers.Dense(1, activation='sigmoid', name='sold')(trunk)
model = keras.Model(inputs, {'price': price, 'sold': sold})
# %%
model.compile(optimizer=keras.optimizers.Adam(0.03),
              loss={'price_output': 'mse', 'sold_output': 'binary_crossentropy'},
              loss_weights={'price_output': 0.25, 'sold_output': 1.0},
              metrics={'price_output': ['mae'], 'sold_output': ['accuracy']})
# %%
history = model.fit(train[FEATURES].values, format_output(train), validation_data=(valid[FEATURES].values, format_output(valid)), epochs=3, batch_size=32, verbose=0)
pd.DataFrame(history.history).round(3)
# %% repair
model.compile(optimizer=keras.optimizers.Adam(0.03),
              loss={'price': 'mse', 'sold': 'binary_crossentropy'},
              loss_weights={'price': 0.25, 'sold': 1.0},
              metrics={'price': ['mae'], 'sold': ['accuracy']})
history = model.fit(train[FEATURES].values, format_output(train), validation_data=(valid[FEATURES].values, format_output(valid)), epochs=3, batch_size=32, verbose=0)
pd.DataFrame(history.history).round(3)
# %% check
_h = history.history
_get = lambda a, b: next(v[-1] for k, v in _h.items() if k.startswith('val_' + a) and k.endswith(b))
assert len(_h['loss']) == 3
assert abs(_h['val_loss'][-1] - (.25 * _get('price', 'loss') + _get('sold', 'loss'))) < 1e-3
assert np.isfinite(_get('price', 'mae')) and 0 <= _get('sold', 'accuracy') <= 1
_p = np.asarray(next(v for k, v in model(valid[FEATURES].values).items() if k.startswith('price'))).ravel()
assert abs(np.mean((_p - valid.price.values) ** 2) - _get('price', 'loss')) < 1e-2
