# cause: api.keras3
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
# stands in for the competition's files
_d = pd.DataFrame(rng.normal(size=(200, 5)), columns=['f0', 'f1', 'f2', 'f3', 'f4'])
_d.insert(0, 'id', range(200))
_d['target'] = _d[["f0", "f1", "f2"]].values.argmax(1)
_d[:160].to_csv('train.csv', index=False)
_d[160:].drop(columns='target').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
FEATURES = [c for c in test.columns if c != 'id']
train.head()
# %%
X, X_test = train[FEATURES].values.astype('float32'), test[FEATURES].values.astype('float32')
y = train['target'].values
# %%
class ResBlock(layers.Layer):
    def __init__(self, units):
        super().__init__()
        self.fc, self.drop = layers.Dense(units, activation='relu'), layers.Dropout(.2)
    def call(self, x, training):
        return x + self.drop(self.fc(x), training=training)

class TabNetLite(keras.Model):
    def __init__(self):
        super().__init__()
        self.stem, self.head = layers.Dense(8), layers.Dense(3, activation='softmax')
        self.blocks = [ResBlock(8) for _ in range(2)]
    def call(self, x, training=False):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x, training)
        return self.head(x)
# %%
model = TabNetLite()
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy')
# %%
history = model.fit(X, y, epochs=3, verbose=0)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test).argmax(1)}).to_csv('submission.csv', index=False)
# %% repair
class ResBlock(layers.Layer):
    def __init__(self, units):
        super().__init__()
        self.fc, self.drop = layers.Dense(units, activation='relu'), layers.Dropout(.2)
    def call(self, x, training):
        return x + self.drop(self.fc(x), training=training)

class TabNetLite(keras.Model):
    def __init__(self):
        super().__init__()
        self.stem, self.head = layers.Dense(8), layers.Dense(3, activation='softmax')
        self.blocks = [ResBlock(8) for _ in range(2)]
    def call(self, x, training=False):
        x = self.stem(x)
        for block in self.blocks:
            x = block(x, training=training)
        return self.head(x)
model = TabNetLite()
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy')
history = model.fit(X, y, epochs=3, verbose=0)
pd.DataFrame({'id': test['id'], 'target': model.predict(X_test).argmax(1)}).to_csv('submission.csv', index=False)
# %% check
assert len(history.history['loss']) == 3 and (pd.read_csv('submission.csv').target == model(X_test).numpy().argmax(1)).all()
assert np.allclose(model(X), model(X)) and not np.allclose(model(X, training=True), model(X))
