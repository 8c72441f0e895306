# cause: model.loss-mismatch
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
_d = pd.DataFrame(_z, columns=['length', 'girth', 'fin', 'depth'])
_d.insert(0, 'id', range(300))
_d['weight'] = 2 * _z[:, 1]
_d['species'] = np.array(['bream', 'perch', 'pike'])[np.digitize(_z[:, 0], [-.5, .5])]
_d[:240].to_csv('input/train.csv', index=False)
_d[240:].iloc[:, :-1].to_csv('input/test.csv', index=False)
_truth = _d.iloc[240:, -1].values
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
print(train.shape, test.shape)
train.head()
# %%
from sklearn.preprocessing import LabelEncoder
le = LabelEncoder()
X, species, weight = train.iloc[:, 1:5].values, le.fit_transform(train.species), train.weight.values
# %%
inp = layers.Input((4,))
h = layers.Dense(24, activation='relu')(inp)
model = keras.Model(inp, [layers.Dense(3, activation='softmax', name='species')(h), layers.Dense(1, name='weight')(h)])
model.compile(keras.optimizers.Adam(.02), loss=['mse', 'sparse_categorical_crossentropy'])
# %%
history = model.fit(X, [species, weight], epochs=10, batch_size=16, verbose=0)
p_species, p_weight = model.predict(test.iloc[:, 1:5].values, verbose=0)
pd.DataFrame({'id': test.id, 'species': le.inverse_transform(p_species.argmax(1)), 'weight': p_weight[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
model.compile(keras.optimizers.Adam(.02), loss=['sparse_categorical_crossentropy', 'mse'])
history = model.fit(X, [species, weight], epochs=10, batch_size=16, verbose=0)
p_species, p_weight = model.predict(test.iloc[:, 1:5].values, verbose=0)
pd.DataFrame({'id': test.id, 'species': le.inverse_transform(p_species.argmax(1)), 'weight': p_weight[:, 0]}).to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert (_s.species == _truth).mean() > .8 and np.abs(_s.weight - 2 * _z[240:, 1]).mean() < .4
