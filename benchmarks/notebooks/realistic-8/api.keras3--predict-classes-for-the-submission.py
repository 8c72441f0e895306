# cause: api.keras3, api.misuse
# mentions: predict_classes
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(300, 4)).round(3), columns=['tenure', 'usage', 'balance', 'calls'])
_d.insert(0, 'id', range(1000, 1300))
_d['target'] = (_d.tenure + _d.usage > 0).astype(int)
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
cols = ['tenure', 'usage', 'balance', 'calls']
classifier = keras.Sequential()
classifier.add(layers.Dense(8, activation='relu', input_dim=4))
classifier.add(layers.Dense(1, activation='sigmoid'))
classifier.compile(optimizer=keras.optimizers.Adam(.03), loss='binary_crossentropy', metrics=['accuracy'])
classifier.fit(train[cols], train.target, epochs=4, verbose=0)
_p = classifier(test[cols].values).numpy().ravel()
# %%
y_pred = classifier.predict_classes(test[cols])
y_prob = classifier.predict_proba(test[cols])
output = pd.DataFrame({'id': test.id, 'Churn': y_pred.ravel(), 'score': y_prob[:, 0]})
output.to_csv('submission.csv', index=False)
# %% repair
y_pred = (classifier.predict(test[cols]) > .5).astype('int32')
y_prob = classifier.predict(test[cols])
output = pd.DataFrame({'id': test.id, 'Churn': y_pred.ravel(), 'score': y_prob[:, 0]})
output.to_csv('submission.csv', index=False)
# %% check
_s = pd.read_csv('submission.csv')
assert (_s.Churn == (_p > .5)).all() and np.allclose(_s.score, _p, atol=1e-5)
