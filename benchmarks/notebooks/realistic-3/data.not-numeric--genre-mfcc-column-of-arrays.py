# cause: data.not-numeric
# mentions: feature
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(22)
meta = pd.DataFrame({'genre': _r.choice(['blues', 'metal', 'pop'], 60)})
clips = _r.normal(size=(60, 256))
# %%
from scipy.fft import dct
def features_extractor(clip):
    return dct(np.log(np.abs(np.fft.rfft(clip)) + 1e-6), norm='ortho')[:13]
extracted = pd.DataFrame([[features_extractor(c), g] for c, g in zip(clips, meta.genre)], columns=['feature', 'class'])
extracted.head()
# %%
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder
le = LabelEncoder()
X = extracted['feature'].values
y = keras.utils.to_categorical(le.fit_transform(extracted['class']))
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=20, random_state=0)
X_val, X_test, y_val, y_test = train_test_split(X_rest, y_rest, test_size=10, random_state=0)
# %%
model = keras.Sequential([layers.Dense(12, input_shape=(13,), activation='relu'), layers.Dropout(.2), layers.Dense(3, activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
# %%
%%time
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=2, verbose=0)
guesses = le.inverse_transform(model.predict(X_test, verbose=0).argmax(1))
# %% repair
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder
le = LabelEncoder()
X = np.stack(extracted['feature'].values)
y = keras.utils.to_categorical(le.fit_transform(extracted['class']))
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=20, random_state=0)
X_val, X_test, y_val, y_test = train_test_split(X_rest, y_rest, test_size=10, random_state=0)
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=2, verbose=0)
guesses = le.inverse_transform(model.predict(X_test, verbose=0).argmax(1))
# %% check
assert len(history.history['val_loss']) == 2 and list(guesses) == list(le.classes_[model(np.stack(list(X_test))).numpy().argmax(1)]) and len(guesses) == 10
