# cause: model.label-out-of-range
# mentions: -1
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
os.makedirs('input', exist_ok=True)
_r = np.random.default_rng(8)
_fill = [a + b for a in ['ba', 'ko', 'mi', 'tu', 'ze', 'ra', 'lo'] for b in ['n', 'lk', 'st', 'mp', 'rd', 'x', 'sh']]
_mood = [['awful', 'broken'], ['okay', 'average'], ['great', 'lovely']]
_s = _r.integers(0, 3, 300)
_d = pd.DataFrame({'id': range(300), 'text': [' '.join(_r.permutation([*_r.choice(_fill, _r.integers(3, 6)), *_r.choice(_mood[k], 3)])) for k in _s], 'sentiment': _s - 1})
_d[:240].to_csv('input/train.csv', index=False); _d[240:].drop(columns='sentiment').to_csv('input/test.csv', index=False)
_truth = _s[240:] - 1
# %%
train = pd.read_csv('input/train.csv')
test = pd.read_csv('input/test.csv')
train['n_words'] = train.text.str.split().str.len()
train.groupby('sentiment').n_words.describe()
# %%
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
tfidf = TfidfVectorizer(max_features=500)
features = tfidf.fit_transform(train.text).toarray().astype('float32')
test_features = tfidf.transform(test.text).toarray().astype('float32')
x_tr, x_va, y_tr, y_va = train_test_split(features, train.sentiment.values, test_size=0.2, random_state=SEED)
CLASSES = np.sort(train.sentiment.unique())
print(CLASSES)
# %%
model = keras.Sequential([keras.Input((features.shape[1],)), layers.Dense(16, activation='relu'), layers.Dropout(0.1), layers.Dense(len(CLASSES), activation='softmax')])
model.compile(optimizer=keras.optimizers.Adam(0.03), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(x_tr, y_tr, validation_data=(x_va, y_va), epochs=5, verbose=0)
submission = pd.DataFrame({'id': test.id, 'sentiment': CLASSES[model.predict(test_features, verbose=0).argmax(axis=1)]})
submission.to_csv('submission.csv', index=False)
# %% repair
y_tr, y_va = np.searchsorted(CLASSES, y_tr), np.searchsorted(CLASSES, y_va)
history = model.fit(x_tr, y_tr, validation_data=(x_va, y_va), epochs=5, verbose=0)
submission = pd.DataFrame({'id': test.id, 'sentiment': CLASSES[model.predict(test_features, verbose=0).argmax(axis=1)]})
submission.to_csv('submission.csv', index=False)
# %% check
assert len(history.history['loss']) == 5 and history.history['val_accuracy'][-1] > .85
assert (pd.read_csv('submission.csv').sentiment.values == _truth).mean() > .85
