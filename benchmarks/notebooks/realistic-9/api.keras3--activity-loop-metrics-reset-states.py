# cause: api.keras3, api.misuse
# mentions: reset_state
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
# %%
import time
import tensorflow as tf
from sklearn.model_selection import GroupShuffleSplit
tf.keras.utils.set_random_seed(5)
hparams = {'epochs': 3, 'batch': 30, 'lr': 0.01}
# %%
signals = np.load('windows.npy')
meta = pd.read_csv('windows_meta.csv')
codes = meta.activity.astype('category').cat.codes.values.astype('int32')
tr, te = next(GroupShuffleSplit(1, test_size=2, random_state=0).split(signals, groups=meta.subject))
train_ds = tf.data.Dataset.from_tensor_slices((signals[tr], codes[tr])).shuffle(200).batch(hparams['batch'])
test_ds = tf.data.Dataset.from_tensor_slices((signals[te], codes[te])).batch(hparams['batch'])
# %%
class HARNet(tf.keras.Model):
    def __init__(self):
        super().__init__()
        self.conv = tf.keras.layers.Conv1D(8, 3, activation='relu')
        self.pool = tf.keras.layers.GlobalAveragePooling1D()
        self.out = tf.keras.layers.Dense(3)

    def call(self, x):
        return self.out(self.pool(self.conv(x)))

model = HARNet()
loss_object = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = tf.keras.optimizers.Adam(hparams['lr'])
train_loss = tf.keras.metrics.Mean(name='train_loss')
test_accuracy = tf.keras.metrics.SparseCategoricalAccuracy(name='test_accuracy')
log = []
# %%
@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = loss_object(y, model(x, training=True))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    train_loss(loss)

@tf.function
def test_step(x, y):
    test_accuracy(y, model(x, training=False))
# %%
for epoch in range(hparams['epochs']):
    start = time.time()
    train_loss.reset_states()
    test_accuracy.reset_states()
    for x, y in train_ds:
        train_step(x, y)
    for x, y in test_ds:
        test_step(x, y)
    log.append({'epoch': epoch + 1, 'loss': float(train_loss.result()), 'test_acc': float(test_accuracy.result())})
    print(log[-1], f'{time.time() - start:.1f}s')
# %% repair
for epoch in range(hparams['epochs']):
    start = time.time()
    train_loss.reset_state()
    test_accuracy.reset_state()
    for x, y in train_ds:
        train_step(x, y)
    for x, y in test_ds:
        test_step(x, y)
    log.append({'epoch': epoch + 1, 'loss': float(train_loss.result()), 'test_acc': float(test_accuracy.result())})
    print(log[-1], f'{time.time() - start:.1f}s')
# %% check
assert [_r['epoch'] for _r in log] == [1, 2, 3] and int(optimizer.iterations) == 12
assert int(train_loss.count.numpy()) == 4 and int(test_accuracy.count.numpy()) == 60, 'the metrics run on across epochs'
