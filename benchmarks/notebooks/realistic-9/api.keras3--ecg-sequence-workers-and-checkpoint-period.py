# cause: api.keras3, api.misuse
# mentions: period
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
os.makedirs('heartbeat', exist_ok=True)
_t = np.linspace(0, 1, 32)
for _n, _c in [('train', 192), ('test', 48)]:
    _y = np.arange(_c) % 3
    _x = np.sin(2 * np.pi * (1 + 2 * _y[:, None]) * _t) + _g.normal(0, .2, (_c, 32))
    pd.DataFrame(np.c_[_x, _y]).to_csv(f'heartbeat/beats_{_n}.csv', header=False, index=False)
# %%
import math, glob
import tensorflow as tf
from tensorflow.keras.models import Model
from tensorflow.keras.layers import Input, Conv1D, MaxPooling1D, Flatten, Dense
from tensorflow.keras.callbacks import ModelCheckpoint, CSVLogger
from tensorflow.keras.utils import Sequence, to_categorical
tf.keras.utils.set_random_seed(1)
# %%
train_df = pd.read_csv('heartbeat/beats_train.csv', header=None)
test_df = pd.read_csv('heartbeat/beats_test.csv', header=None)
train_df[32].value_counts()
# %%
class BeatGenerator(Sequence):
    def __init__(self, frame, batch_size=32, noise=0.):
        self.x = frame.iloc[:, :-1].values[..., np.newaxis]
        self.y = to_categorical(frame.iloc[:, -1], 3)
        self.batch_size = batch_size
        self.noise = noise

    def __len__(self):
        return math.ceil(len(self.x) / self.batch_size)

    def __getitem__(self, i):
        part = slice(i * self.batch_size, (i + 1) * self.batch_size)
        x = self.x[part]
        return x + np.random.normal(0, self.noise, x.shape), self.y[part]

train_gen = BeatGenerator(train_df, noise=.05)
test_gen = BeatGenerator(test_df)
# %%
def network():
    beat = Input(shape=(32, 1), name='beat')
    x = MaxPooling1D(2)(Conv1D(6, 5, activation='relu')(beat))
    net = Model(beat, Dense(3, activation='softmax')(Flatten()(x)))
    net.compile(optimizer='adam', loss='categorical_crossentropy', metrics=['accuracy'])
    return net

model = network()
os.makedirs('ckpt', exist_ok=True)
# %%
callbacks = [ModelCheckpoint('ckpt/ecg-{epoch:02d}.keras', period=1), CSVLogger('training.csv')]
history = model.fit(train_gen, validation_data=test_gen, epochs=3, callbacks=callbacks,
                    workers=4, use_multiprocessing=False, max_queue_size=10, verbose=2)
scores = model.evaluate_generator(test_gen)
print('Accuracy: %.2f%%' % (scores[1] * 100))
# %% repair
callbacks = [ModelCheckpoint('ckpt/ecg-{epoch:02d}.keras', save_freq='epoch'), CSVLogger('training.csv')]
history = model.fit(train_gen, validation_data=test_gen, epochs=3, callbacks=callbacks,
                    verbose=2)
scores = model.evaluate(test_gen)
print('Accuracy: %.2f%%' % (scores[1] * 100))
# %% check
assert len(history.history['val_loss']) == 3 and len(scores) == 2 and np.isfinite(scores).all()
assert len(glob.glob('ckpt/ecg-*')) == 3 and os.path.exists('training.csv')
