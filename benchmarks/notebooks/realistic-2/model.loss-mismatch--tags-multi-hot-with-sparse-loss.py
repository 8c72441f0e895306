# cause: model.loss-mismatch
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
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import train_test_split
TAGS = ['python', 'sql', 'regex', 'pandas', 'css']
counts, tags = make_multilabel_classification(200, 20, n_classes=len(TAGS), n_labels=2, allow_unlabeled=False, random_state=0)
print('tags per question:', np.bincount(tags.sum(1)))
x_tr, x_va, y_tr, y_va = train_test_split(np.log1p(counts), tags, test_size=0.2, random_state=SEED)
# %%
CONFIG = dict(hidden=16, lr=1e-2, epochs=3, loss='sparse_categorical_crossentropy', threshold=0.5)
# %%
def build_tagger(cfg):
    model = keras.Sequential([layers.Input((20,)), layers.Dense(cfg['hidden'], activation='relu'),
                              layers.Dense(len(TAGS), activation='sigmoid')])  # a question can have several tags
    model.compile(keras.optimizers.Adam(cfg['lr']), cfg['loss'], metrics=['binary_accuracy'])
    return model
tagger = build_tagger(CONFIG)
# %%
history = tagger.fit(x_tr, y_tr, validation_data=(x_va, y_va), epochs=CONFIG['epochs'], verbose=0)
predicted_tags = [[t for t, p in zip(TAGS, row) if p > CONFIG['threshold']] for row in tagger.predict(x_va, verbose=0)]
# %% repair
CONFIG['loss'] = 'binary_crossentropy'
tagger = build_tagger(CONFIG)
history = tagger.fit(x_tr, y_tr, validation_data=(x_va, y_va), epochs=CONFIG['epochs'], verbose=0)
predicted_tags = [[t for t, p in zip(TAGS, row) if p > CONFIG['threshold']] for row in tagger.predict(x_va, verbose=0)]
# %% check
assert len(predicted_tags) == 40 and y_va.shape == (40, 5) and len(history.history['loss']) == 3
assert abs(history.history['val_loss'][-1] - np.mean(keras.losses.binary_crossentropy(y_va, tagger(x_va).numpy()))) < 1e-3
