# cause: api.keras3
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split, KFold, StratifiedKFold
print(tf.__version__)
# %%
SEED = 7
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(260, 4)).round(3), columns='balance tenure age products'.split())
_z = _d.iloc[:, 0] + _d.iloc[:, 1]
_d.insert(0, 'id', range(5000, 5260))
_d['Exited'] = (_z > 0).astype(int)
_d[:200].to_csv('data/train.csv', index=False)
_d[200:].drop(columns='Exited').to_csv('data/test.csv', index=False)
_truth = _d[200:]['Exited'].values
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
cols = ['balance', 'tenure', 'age', 'products']
X_tr, X_va, y_tr, y_va = train_test_split(train[cols].values, train.Exited.values, test_size=40, random_state=0)
def batches(X, y, bs=16):
    while True:
        for i in range(0, len(X), bs):
            yield X[i:i + bs], y[i:i + bs]
# %%
classifier = keras.Sequential()
classifier.add(layers.Dense(units=8, activation='relu', input_dim=4))
classifier.add(layers.Dense(units=1, activation='sigmoid'))
classifier.compile(optimizer=keras.optimizers.Adam(0.03), loss='binary_crossentropy', metrics=['accuracy'])
# %%
hist = classifier.fit_generator(batches(X_tr, y_tr), steps_per_epoch=10, epochs=4, validation_data=(X_va, y_va), verbose=0)
pred = classifier.predict_classes(test[cols].values)
pd.DataFrame({'id': test.id, 'Exited': pred.ravel()}).to_csv('submission.csv', index=False)
# %% repair
hist = classifier.fit(batches(X_tr, y_tr), steps_per_epoch=10, epochs=4, validation_data=(X_va, y_va), verbose=0)
pred = (classifier.predict(test[cols].values) > 0.5).astype('int32')
pd.DataFrame({'id': test.id, 'Exited': pred.ravel()}).to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert set(_s.Exited) == {0, 1} and (_s.Exited == _truth).mean() > .8 and len(hist.history['val_loss']) == 4
