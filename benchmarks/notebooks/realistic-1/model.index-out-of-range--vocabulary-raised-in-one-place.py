# cause: model.index-out-of-range
# mentions: 40
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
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
MAX_FEATURES = 200
SEQ_LEN = 8
vectorize = L.TextVectorization(max_tokens=MAX_FEATURES, output_sequence_length=SEQ_LEN)
vectorize.adapt(train.text.tolist())
X = vectorize(train.text.tolist()).numpy()
X_test = vectorize(test.text.tolist()).numpy()
y = (train.sentiment > 0).astype('float32').values
print(vectorize.vocabulary_size(), 'tokens')
# %%
class FastText(keras.Model):
    def __init__(self, vocab_size=40, dim=8):
        super().__init__()
        self.embedding = L.Embedding(vocab_size, dim, mask_zero=True)
        self.pool = L.GlobalAveragePooling1D()
        self.out = L.Dense(1, activation='sigmoid')
    def call(self, tokens):
        return self.out(self.pool(self.embedding(tokens)))
# %%
model = FastText()
model.compile(keras.optimizers.Adam(0.05), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(X, y, validation_split=0.2, epochs=5, verbose=0)
test['positive'] = (model.predict(X_test, verbose=0).ravel() > 0.5).astype(int)
test[['id', 'positive']].to_csv('submission.csv', index=False)
# %% repair
model = FastText(vocab_size=MAX_FEATURES)
model.compile(keras.optimizers.Adam(0.05), 'binary_crossentropy', metrics=['accuracy'])
history = model.fit(X, y, validation_split=0.2, epochs=5, verbose=0)
test['positive'] = (model.predict(X_test, verbose=0).ravel() > 0.5).astype(int)
test[['id', 'positive']].to_csv('submission.csv', index=False)
# %% check
assert len(history.history['loss']) == 5 and vectorize.vocabulary_size() == 57 and model.embedding.input_dim >= 57
assert len(np.unique(X)) >= 55 and (pd.read_csv('submission.csv').positive.values == (_truth > 0)).mean() > .85
