# cause: model.label-out-of-range
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the competition's input folder
_g = np.random.default_rng(0); _f = pd.DataFrame(_g.normal(size=(200, 4)), columns=['acidity', 'sugar', 'sulphates', 'alcohol'])
_f['quality'] = np.clip(np.round(5.5 + 1.4 * _f.alcohol), 3, 8).astype(int)
_f[:160].to_csv('train.csv', index_label='Id'); _f[160:].drop(columns='quality').to_csv('test.csv', index_label='Id')
# %%
train, test = pd.read_csv('train.csv', index_col='Id'), pd.read_csv('test.csv', index_col='Id')
train.quality.value_counts().sort_index()
# %%
X, y = train.drop(columns='quality').values, train.quality.values
NUM_CLASSES = train.quality.nunique()
# %%
class QualityNet(keras.Model):
    def __init__(self, n_classes):
        super().__init__()
        self.hidden = layers.Dense(16, activation='relu')
        self.out = layers.Dense(n_classes, activation='softmax')
    def call(self, x):
        return self.out(self.hidden(x))
# %%
model = QualityNet(NUM_CLASSES)
model.compile(keras.optimizers.Adam(0.05), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X, y, epochs=6, batch_size=16, verbose=0)
submission = pd.DataFrame({'quality': model.predict(test.values, verbose=0).argmax(axis=1)}, index=test.index)
submission.to_csv('submission.csv')
# %% repair
model = QualityNet(NUM_CLASSES)
model.compile(keras.optimizers.Adam(0.05), 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X, y - 3, epochs=6, batch_size=16, verbose=0)
submission = pd.DataFrame({'quality': model.predict(test.values, verbose=0).argmax(axis=1) + 3}, index=test.index)
submission.to_csv('submission.csv')
# %% check
_s = pd.read_csv('submission.csv').quality.values
assert len(history.history['loss']) == 6 and np.abs(_s - _f.quality.values[160:]).mean() < .8, 'the submission is not on the quality scale'
