# cause: api.misuse
# mentions: kernel_regularizer
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_q = _g.integers(0, 3, 270)
pd.DataFrame({'acidity': 7 + _g.normal(0, 1, 270), 'sugar': 6 - 1.5 * _q + _g.normal(0, .5, 270), 'chlorides': _g.gamma(2, .04, 270),
              'pH': _g.normal(3.3, .15, 270), 'alcohol': 9 + 1.4 * _q + _g.normal(0, .35, 270), 'quality': _q + 5}).to_csv('winequality.csv', index=False)
# %%
import tensorflow as tf
from tensorflow.keras import Sequential, regularizers
from tensorflow.keras.layers import Dense, Dropout, Input
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(0)
# %%
red = pd.read_csv('winequality.csv')
red['good'] = (red.quality >= 7).astype(int)
red.good.value_counts(normalize=True)
# %%
cols = ['acidity', 'sugar', 'chlorides', 'pH', 'alcohol']
z = (red[cols] - red[cols].mean()) / red[cols].std()
Xtr, Xva, ytr, yva = train_test_split(z.values, red.good.values, test_size=70, random_state=4)
# %%
# experiment 1: no regularisation
plain = Sequential([Input((5,)), Dense(16, activation='relu'), Dense(1, activation='sigmoid')])
plain.compile('adam', 'binary_crossentropy', metrics=['accuracy'])
histories = {'plain': plain.fit(Xtr, ytr, validation_data=(Xva, yva), epochs=2, verbose=0)}
_w = plain.get_weights()[0].copy()
# %%
def regularised(strength, drop):
    m = Sequential([
        Input((5,)),
        Dense(16, activation='relu', kernel_regulariser=regularizers.l2(strength)),
        Dropout(drop),
        Dense(1, activation='sigmoid'),
    ])
    m.compile(optimizer='adam', loss='binary_crossentropy', metric=['accuracy'])
    return m
# %%
# experiment 2: L2 and dropout
l2_model = regularised(0.003, 0.2)
histories['l2'] = l2_model.fit(Xtr, ytr, validation_data=(Xva, yva), epoch=4, batch_size=20, verbose=0)
summary = pd.Series({name: h.history['val_accuracy'][-1] for name, h in histories.items()})
summary
# %% repair
def regularised(strength, drop):
    m = Sequential([
        Input((5,)),
        Dense(16, activation='relu', kernel_regularizer=regularizers.l2(strength)),
        Dropout(drop),
        Dense(1, activation='sigmoid'),
    ])
    m.compile(optimizer='adam', loss='binary_crossentropy', metrics=['accuracy'])
    return m
# experiment 2: L2 and dropout
l2_model = regularised(0.003, 0.2)
histories['l2'] = l2_model.fit(Xtr, ytr, validation_data=(Xva, yva), epochs=4, batch_size=20, verbose=0)
summary = pd.Series({name: h.history['val_accuracy'][-1] for name, h in histories.items()})
summary
# %% check
assert list(summary.index) == ['plain', 'l2'] and int(l2_model.optimizer.iterations) == 40
assert abs(float(l2_model.layers[0].kernel_regularizer.l2) - .003) < 1e-7 and np.array_equal(_w, plain.get_weights()[0])
