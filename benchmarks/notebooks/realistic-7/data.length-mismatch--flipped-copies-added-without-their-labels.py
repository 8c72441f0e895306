# cause: data.length-mismatch
# mentions: 120, 60
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the iceberg radar bands
_r = np.random.default_rng(0)
is_iceberg = _r.integers(0, 2, 80)
bands = (_r.normal(size=(80, 10, 10, 2)) + is_iceberg[:, None, None, None] * 2 - 1).astype('float32')
# %%
Xtrain, Xval, Ytrain, Yval = train_test_split(bands, is_iceberg, test_size=20, random_state=3)
# %%
def get_more_images(imgs):
    return np.concatenate([imgs, imgs[:, :, ::-1]])
Xtr_more = get_more_images(Xtrain)
print(Xtr_more.shape)
# %%
def getModel():
    model = Sequential([Input((10, 10, 2)), Conv2D(4, 3, activation='relu'), GlobalAveragePooling2D(), Dense(1, activation='sigmoid')])
    model.compile(loss='binary_crossentropy', optimizer=Adam(0.03), metrics=['accuracy'])
    return model
# %%
model = getModel()
history = model.fit(Xtr_more, Ytrain, batch_size=20, epochs=4, verbose=0, validation_data=(Xval, Yval))
best_val = max(history.history['val_acc'])
# %% repair
model = getModel()
history = model.fit(Xtr_more, np.concatenate([Ytrain, Ytrain]), batch_size=20, epochs=4, verbose=0, validation_data=(Xval, Yval))
best_val = max(history.history['val_accuracy'])
# %% check
assert best_val == max(history.history['val_accuracy']) > .9 and history.history['accuracy'][-1] > .9
assert len(Xtr_more) == 120 and int(model.optimizer.iterations) == 24
