# cause: model.input-shape
# mentions: 20, 3
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_y = _g.permutation(np.arange(180) % 3)
_x = _g.normal(0, .4, (180, 20, 3))
_x[np.arange(180), :, _y] += 1 + np.sin(np.arange(20) / 2)
np.save('windows.npy', _x.astype('float32'))
pd.DataFrame({'subject': np.arange(180) // 30, 'activity': np.array(['sit', 'stairs', 'walk'])[_y]}).to_csv('windows_meta.csv', index=False)
_x = np.load('windows.npy')
for _k, _a in enumerate('xyz'):
    np.savetxt(f'body_acc_{_a}.txt', _x[..., _k])
# %%
import tensorflow as tf
from tensorflow.keras import layers
from sklearn.preprocessing import LabelBinarizer
tf.keras.utils.set_random_seed(7)
N_TIMESTEPS = 20
SIGNALS = ['body_acc_x', 'body_acc_y', 'body_acc_z']
# %%
def load_signal(name):
    return pd.read_csv(f'{name}.txt', sep=r'\s+', header=None).to_numpy('float32')

def load_group(names):
    return np.stack([load_signal(name) for name in names], axis=1)
# %%
meta = pd.read_csv('windows_meta.csv')
X = load_group(SIGNALS)
binarizer = LabelBinarizer()
Y = binarizer.fit_transform(meta.activity)
is_test = (meta.subject == 5).values
trainX, trainy, testX, testy = X[~is_test], Y[~is_test], X[is_test], Y[is_test]
print(trainX.shape, trainy.shape)
# %%
def evaluate_model(trainX, trainy, testX, testy, epochs=4):
    model = tf.keras.Sequential([
        layers.Input((N_TIMESTEPS, len(SIGNALS))),
        layers.Conv1D(8, 5, activation='relu'),
        layers.GlobalAveragePooling1D(),
        layers.Dense(trainy.shape[1], activation='softmax'),
    ])
    model.compile(tf.keras.optimizers.Adam(0.02), 'categorical_crossentropy', metrics=['accuracy'])
    model.fit(trainX, trainy, epochs=epochs, batch_size=16, verbose=0)
    return model, model.evaluate(testX, testy, verbose=0)[1]
# %%
scores = []
for r in range(2):
    model, score = evaluate_model(trainX, trainy, testX, testy)
    print('>#%d: %.1f' % (r + 1, score * 100))
    scores.append(score)
# %% repair
def load_signal(name):
    return pd.read_csv(f'{name}.txt', sep=r'\s+', header=None).to_numpy('float32')

def load_group(names):
    return np.stack([load_signal(name) for name in names], axis=-1)
meta = pd.read_csv('windows_meta.csv')
X = load_group(SIGNALS)
binarizer = LabelBinarizer()
Y = binarizer.fit_transform(meta.activity)
is_test = (meta.subject == 5).values
trainX, trainy, testX, testy = X[~is_test], Y[~is_test], X[is_test], Y[is_test]
print(trainX.shape, trainy.shape)
scores = []
for r in range(2):
    model, score = evaluate_model(trainX, trainy, testX, testy)
    print('>#%d: %.1f' % (r + 1, score * 100))
    scores.append(score)
# %% check
assert len(scores) == 2 and min(scores) > .85
_t = np.load('windows.npy')[150:]
_t = _t if model.input_shape[1] == 20 else _t.transpose(0, 2, 1)
assert (model.predict(_t, verbose=0).argmax(1) == Y[150:].argmax(1)).mean() > .85, 'the windows were scrambled'
