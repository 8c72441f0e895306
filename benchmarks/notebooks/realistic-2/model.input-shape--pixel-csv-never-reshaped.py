# cause: model.input-shape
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
from sklearn.datasets import load_digits
_d = load_digits(); _f = pd.DataFrame(_d.data[:240].astype(int), columns=[f'pixel{i}' for i in range(64)])
_f[200:].to_csv('test.csv', index=False); _f.insert(0, 'label', _d.target[:240]); _f[:200].to_csv('train.csv', index=False)
# %%
from sklearn.model_selection import train_test_split
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
Y = keras.utils.to_categorical(train['label'], num_classes=10)
X = train.drop(labels=['label'], axis=1).values / 16.0
X_test = test.values / 16.0
X_train, X_val, Y_train, Y_val = train_test_split(X, Y, test_size=0.2, random_state=2)
# %%
model = keras.Sequential()
model.add(layers.Conv2D(filters=6, kernel_size=(3, 3), padding='same', activation='relu', input_shape=(8, 8, 1)))
model.add(layers.MaxPool2D(pool_size=(2, 2)))
model.add(layers.Flatten())
model.add(layers.Dense(10, activation='softmax'))
model.compile(optimizer=keras.optimizers.RMSprop(0.01), loss='categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_train, Y_train, epochs=2, batch_size=32, validation_data=(X_val, Y_val), verbose=2)
results = np.argmax(model.predict(X_test), axis=1)
pd.DataFrame({'ImageId': range(1, len(results) + 1), 'Label': results}).to_csv('cnn_submission.csv', index=False)
# %% repair
X_train, X_val, X_test = (a.reshape(-1, 8, 8, 1) for a in (X_train, X_val, X_test))
model = keras.Sequential()
model.add(layers.Conv2D(filters=6, kernel_size=(3, 3), padding='same', activation='relu', input_shape=(8, 8, 1)))
model.add(layers.MaxPool2D(pool_size=(2, 2)))
model.add(layers.Flatten())
model.add(layers.Dense(10, activation='softmax'))
model.compile(optimizer=keras.optimizers.RMSprop(0.01), loss='categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, Y_train, epochs=2, batch_size=32, validation_data=(X_val, Y_val), verbose=2)
results = np.argmax(model.predict(X_test), axis=1)
pd.DataFrame({'ImageId': range(1, len(results) + 1), 'Label': results}).to_csv('cnn_submission.csv', index=False)
# %% check
assert len(history.history['val_loss']) == 2 and any(isinstance(l, layers.Conv2D) for l in model._flatten_layers())
assert (pd.read_csv('cnn_submission.csv').Label == model((test.values / 16).reshape(-1, *model.input_shape[1:])).numpy().argmax(1)).all()
