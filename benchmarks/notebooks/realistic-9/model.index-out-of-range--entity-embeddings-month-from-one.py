# cause: model.index-out-of-range
# mentions: month
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_b = pd.DataFrame({'month': _g.integers(1, 13, 280), 'weekday': _g.integers(0, 7, 280), 'station': _g.integers(1, 9, 280), 'temp': _g.normal(15, 7, 280).round(1), 'wind': _g.gamma(2, 4, 280).round(1)})
_b['rentals'] = _g.poisson(np.exp(1.8 + .05 * _b.temp - .02 * _b.wind))
_b.to_csv('bike_rentals.csv', index=False)
# %%
import keras
from keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(0)
cat_vars = ['month', 'weekday', 'station']
cont_vars = ['temp', 'wind']
# %%
data = pd.read_csv('bike_rentals.csv')
data[cont_vars] = (data[cont_vars] - data[cont_vars].mean()) / data[cont_vars].std()
data[cat_vars].nunique()
# %%
train, valid = train_test_split(data, test_size=0.2, random_state=3)

def to_inputs(frame):
    inputs = {c: frame[c].to_numpy() for c in cat_vars}
    inputs['weather'] = frame[cont_vars].to_numpy('float32')
    return inputs
# %%
def entity_model(frame):
    inputs, parts = {}, []
    for c in cat_vars:
        n_levels = frame[c].nunique()
        inputs[c] = keras.Input((1,), name=c, dtype='int32')
        vector = layers.Embedding(n_levels, 3, name=f'{c}_embedding')(inputs[c])
        parts.append(layers.Flatten()(vector))
    inputs['weather'] = keras.Input((len(cont_vars),), name='weather')
    x = layers.Concatenate()(parts + [inputs['weather']])
    x = layers.Dense(12, activation='relu')(x)
    return keras.Model(inputs, layers.Dense(1)(x))
# %%
model = entity_model(data)
model.compile(keras.optimizers.Adam(0.01), 'mse')
model.count_params()
# %%
history = model.fit(to_inputs(train), np.log1p(train.rentals.values), validation_data=(to_inputs(valid), np.log1p(valid.rentals.values)), epochs=2, verbose=0)
valid_pred = np.expm1(model.predict(to_inputs(valid), verbose=0)).ravel()
# %% repair
def entity_model(frame):
    inputs, parts = {}, []
    for c in cat_vars:
        n_levels = int(frame[c].max()) + 1
        inputs[c] = keras.Input((1,), name=c, dtype='int32')
        vector = layers.Embedding(n_levels, 3, name=f'{c}_embedding')(inputs[c])
        parts.append(layers.Flatten()(vector))
    inputs['weather'] = keras.Input((len(cont_vars),), name='weather')
    x = layers.Concatenate()(parts + [inputs['weather']])
    x = layers.Dense(12, activation='relu')(x)
    return keras.Model(inputs, layers.Dense(1)(x))
model = entity_model(data)
model.compile(keras.optimizers.Adam(0.01), 'mse')
model.count_params()
history = model.fit(to_inputs(train), np.log1p(train.rentals.values), validation_data=(to_inputs(valid), np.log1p(valid.rentals.values)), epochs=2, verbose=0)
valid_pred = np.expm1(model.predict(to_inputs(valid), verbose=0)).ravel()
# %% check
assert len(history.history['val_loss']) == 2 and valid_pred.shape == (56,) and len(train) == 224
_in = to_inputs(train)
assert [len(np.unique(_in[_c])) for _c in cat_vars] == [12, 7, 8], 'levels were merged'
assert all(_in[_c].max() < model.get_layer(f'{_c}_embedding').input_dim for _c in cat_vars)
