# cause: api.misuse
# mentions: validation_split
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
class CFG:
    batch = 16
    epochs = 2
    val_frac = .2
X = train.iloc[:, 1:5].values.astype('float32'); y = train.target.values
dataset = tf.data.Dataset.from_tensor_slices((X, y)).shuffle(len(X)).batch(CFG.batch)
# %%
model = keras.Sequential([keras.Input((4,)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy', metrics=['accuracy'])
_seen = {True: set(), False: set()}
def _note(x, training):
    _seen[bool(training)].update(map(bytes, x)); return x
_call = keras.Sequential.call
def _spy(self, inputs, training=None, mask=None):
    if tf.is_tensor(inputs):
        tf.numpy_function(_note, [inputs, bool(training)], tf.float32)
    return _call(self, inputs, training=training, mask=mask)
model.call = _spy.__get__(model)
# %%
history = model.fit(dataset, epochs=CFG.epochs, validation_split=CFG.val_frac, verbose=0)
# %% repair
history = model.fit(X, y, batch_size=CFG.batch, epochs=CFG.epochs, validation_split=CFG.val_frac, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and history.params['steps'] in (12, None)
assert not _seen[True] & _seen[False], 'validation rows were trained on'
