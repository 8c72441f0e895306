# cause: data.not-numeric
# %%
import os, glob, json, random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
rng = np.random.default_rng(SEED)
# %%
tickets = pd.DataFrame({'team': np.resize(['billing', 'login', 'shipping'], 90)})
tickets['vector'] = [rng.normal(0, .2, 6) + 2 * np.eye(6)[i % 3] for i in range(90)]
# %%
from sklearn.preprocessing import LabelEncoder
le = LabelEncoder()
tickets['y'] = le.fit_transform(tickets.team)
tr, te = tickets[:72], tickets[72:]
# %%
model = keras.Sequential([layers.Input((6,)), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.1), 'sparse_categorical_crossentropy')
# %%
history = model.fit(tr['vector'].values, tr['y'].values, epochs=8, verbose=0)
routed = le.inverse_transform(model.predict(te['vector'].values).argmax(1))
# %% repair
history = model.fit(np.stack(tr['vector']), tr['y'].values, epochs=8, verbose=0)
routed = le.inverse_transform(model.predict(np.stack(te['vector'])).argmax(1))
# %% check
assert len(routed) == 18 and (routed == np.resize(['billing', 'login', 'shipping'], 18)).mean() > .9
