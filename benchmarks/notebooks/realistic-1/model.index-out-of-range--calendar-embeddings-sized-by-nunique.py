# cause: model.index-out-of-range
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the competition's input folder
_r = np.random.default_rng(1)
_d = pd.DataFrame({'date': np.tile(pd.date_range('2019-01-01', periods=122, freq='3D'), 3), 'store': np.repeat([1, 2, 3], 122)})
_d['sales'] = 20 + 4 * _d.store + _d.date.dt.month + _r.normal(0, .5, len(_d))
_d.to_csv('sales.csv', index=False)
# %%
sales = pd.read_csv('sales.csv', parse_dates=['date'])
sales['month'] = sales.date.dt.month
sales['dow'] = sales.date.dt.dayofweek
cat_cols = ['store', 'month', 'dow']
sales['z'] = (sales.sales - sales.sales.mean()) / sales.sales.std()
tr, va = train_test_split(sales, test_size=0.2, random_state=7)
to_inputs = lambda frame: {c: frame[c].values for c in cat_cols}
# %%
def entity_model(frame):
    inputs, embedded = {}, []
    for c in cat_cols:
        n = frame[c].nunique()
        inputs[c] = Input(shape=(1,), name=c)
        embedded.append(Flatten()(Embedding(n, min(4, (n + 1) // 2), name=f'{c}_emb')(inputs[c])))
    model = Model(inputs, Dense(1)(Concatenate()(embedded)))
    model.compile(Adam(0.04), 'mse')
    return model
# %%
model = entity_model(sales)
history = model.fit(to_inputs(tr), tr.z.values, validation_data=(to_inputs(va), va.z.values), epochs=6, verbose=0)
# %% repair
def entity_model(frame):
    inputs, embedded = {}, []
    for c in cat_cols:
        n = frame[c].nunique()
        inputs[c] = Input(shape=(1,), name=c)
        embedded.append(Flatten()(Embedding(int(frame[c].max()) + 1, min(4, (n + 1) // 2), name=f'{c}_emb')(inputs[c])))
    model = Model(inputs, Dense(1)(Concatenate()(embedded)))
    model.compile(Adam(0.04), 'mse')
    return model
model = entity_model(sales)
history = model.fit(to_inputs(tr), tr.z.values, validation_data=(to_inputs(va), va.z.values), epochs=6, verbose=0)
# %% check
assert len(history.history['loss']) == 6 and history.history['val_loss'][-1] < .08
assert len(tr) + len(va) == 366 and len(np.unique(to_inputs(tr)['month'])) == 12 and len(np.unique(to_inputs(tr)['store'])) == 3
assert model.get_layer('month_emb').input_dim >= 12 and model.get_layer('store_emb').input_dim >= 3
