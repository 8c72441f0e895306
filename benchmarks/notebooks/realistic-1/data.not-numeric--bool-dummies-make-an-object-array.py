# cause: data.not-numeric
# mentions: object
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
# stands in for the competition's input folder
_r = np.random.default_rng(5)
_d = pd.DataFrame({'PassengerId': range(300), 'Age': _r.normal(35, 10, 300), 'Spa': _r.exponential(100, 300),
                   'Deck': _r.choice(list('ABC'), 300), 'Cabin': _r.choice(['port', 'starboard'], 300)})
_d['Transported'] = _d.Deck == 'B'
_d[:240].to_csv('train.csv', index=False); _d[240:].drop(columns='Transported').to_csv('test.csv', index=False)
_truth = _d.Transported.values[240:]
# %%
train_data, test_data = pd.read_csv('train.csv'), pd.read_csv('test.csv')
full = pd.concat([train_data.drop(columns='Transported'), test_data]).drop(columns='PassengerId')
full['Spa'] = np.log1p(full.Spa)
for col in ['Age', 'Spa']:
    full[col] = (full[col] - full[col].mean()) / full[col].std()
full = pd.get_dummies(full, columns=['Deck', 'Cabin'])
full.head()
# %%
from sklearn.model_selection import train_test_split
X_all, X_submit = full.values[:len(train_data)], full.values[len(train_data):]
X_train, X_valid, y_train, y_valid = train_test_split(X_all, train_data.Transported.astype(int).values, test_size=0.2, random_state=SEED)
# %%
model = keras.Sequential([layers.Dense(12, activation='relu', input_shape=[X_train.shape[1]]), layers.Dense(1, activation='sigmoid')])
model.compile(optimizer=keras.optimizers.Adam(0.04), loss='binary_crossentropy', metrics=['binary_accuracy'])
# %%
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=5, verbose=0)
output = pd.DataFrame({'PassengerId': test_data.PassengerId, 'Transported': model.predict(X_submit, verbose=0).ravel() > 0.5})
output.to_csv('submission.csv', index=False)
# %% repair
X_train, X_valid, X_submit = (a.astype('float32') for a in (X_train, X_valid, X_submit))
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=5, verbose=0)
output = pd.DataFrame({'PassengerId': test_data.PassengerId, 'Transported': model.predict(X_submit, verbose=0).ravel() > 0.5})
output.to_csv('submission.csv', index=False)
# %% check
assert len(history.history['val_loss']) == 5 and model.input_shape[-1] == 7
assert (pd.read_csv('submission.csv').Transported.values == _truth).mean() > .9
assert np.allclose(np.asarray(X_submit, 'float64')[:, 0], full.Age.values[240:], atol=1e-3)
