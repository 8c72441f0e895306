# cause: model.loss-mismatch
# mentions: 4, 3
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
# stands in for the intrusion log
_r = np.random.default_rng(0)
_y = np.r_[[3] * 6, np.arange(154) % 3]
_d = pd.DataFrame(_r.normal(0, .3, (160, 4)) + 2 * np.eye(4)[_y], columns=['duration', 'src_bytes', 'dst_bytes', 'count'])
_d['attack'] = np.array(['normal', 'probe', 'u2r', 'dos'])[_y]
_d[:120].to_csv('kdd_train.csv', index=False); _d[120:].to_csv('kdd_valid.csv', index=False)
# %%
train, valid = pd.read_csv('kdd_train.csv'), pd.read_csv('kdd_valid.csv')
train.attack.value_counts()
# %%
def split_xy(df):
    return df.drop(columns='attack').values.astype('float32'), pd.get_dummies(df['attack']).values.astype('float32')
X_train, y_train = split_xy(train)
X_valid, y_valid = split_xy(valid)
# %%
model = Sequential([Input((4,)), Dense(12, activation='relu'), Dense(y_train.shape[1], activation='softmax')])
model.compile(Adam(0.03), 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=6, batch_size=20, verbose=0)
# %% repair
def split_xy(df):
    return df.drop(columns='attack').values.astype('float32'), pd.get_dummies(df['attack']).reindex(columns=sorted(train.attack.unique()), fill_value=0).values.astype('float32')
X_train, y_train = split_xy(train)
X_valid, y_valid = split_xy(valid)
model = Sequential([Input((4,)), Dense(12, activation='relu'), Dense(y_train.shape[1], activation='softmax')])
model.compile(Adam(0.03), 'categorical_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), epochs=6, batch_size=20, verbose=0)
# %% check
assert model.output_shape[-1] == 4 and len(X_train) == 120 and len(X_valid) == 40
assert len(history.history['val_loss']) == 6 and history.history['val_accuracy'][-1] > .85
