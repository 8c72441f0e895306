# cause: api.custom-object
# mentions: rmsle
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
_d['target'] = np.exp(_d.tenure / 2) * 3
_d[:240].to_csv('data/train.csv', index=False)
_d[240:].drop(columns='target').to_csv('data/test.csv', index=False)
_truth = _d.target.values[240:]
# %%
train = pd.read_csv('data/train.csv')
test = pd.read_csv('data/test.csv')
print(train.shape, test.shape)
train.head()
# %%
def rmsle(y_true, y_pred):
    return tf.sqrt(tf.reduce_mean(tf.square(tf.math.log1p(y_true) - tf.math.log1p(y_pred))))
FEATS = list(test.columns[1:])
X_tr, X_va, y_tr, y_va = train_test_split(train[FEATS].values, train[['target']].values, random_state=0)
model = keras.Sequential([keras.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='softplus')])
model.compile(keras.optimizers.Adam(.05), loss=rmsle)
ckpt = keras.callbacks.ModelCheckpoint('best.keras', save_best_only=True)
history = model.fit(X_tr, y_tr, validation_data=(X_va, y_va), epochs=3, callbacks=[ckpt], verbose=0)
# %%
best = keras.models.load_model('best.keras')
val_score = best.evaluate(X_va, y_va, verbose=0)
pd.DataFrame({'id': test.id, 'target': best.predict(test[FEATS].values, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
best = keras.models.load_model('best.keras', custom_objects={'rmsle': rmsle})
val_score = best.evaluate(X_va, y_va, verbose=0)
pd.DataFrame({'id': test.id, 'target': best.predict(test[FEATS].values, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
assert np.isclose(val_score, min(history.history['val_loss']), rtol=1e-4) and len(pd.read_csv('submission.csv').dropna()) == 60
