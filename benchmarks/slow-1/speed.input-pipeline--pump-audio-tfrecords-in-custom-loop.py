# cause: speed.input-pipeline
# result: journal
# %%
import numpy as np
import tensorflow as tf
import keras
_r = np.random.default_rng(4)
with tf.io.TFRecordWriter('pumps.tfrecord') as _w:
    for _i in range(40):
        _wave = (_r.normal(0, 0.1 + 0.3 * (_i % 2), 64000)).astype('float32')
        _w.write(tf.train.Example(features=tf.train.Features(feature={
            'wave': tf.train.Feature(bytes_list=tf.train.BytesList(value=[_wave.tobytes()])),
            'unit': tf.train.Feature(int64_list=tf.train.Int64List(value=[_i]))})).SerializeToString())
# %%
SCHEMA = {'wave': tf.io.FixedLenFeature([], tf.string), 'unit': tf.io.FixedLenFeature([], tf.int64)}

def to_bands(record):
    ex = tf.io.parse_single_example(record, SCHEMA)
    spec = tf.abs(tf.signal.stft(tf.io.decode_raw(ex['wave'], tf.float32), 1024, 96))
    bands = tf.reduce_mean(tf.reshape(tf.reduce_mean(spec, 0)[:512], (32, 16)), 1)
    return {'bands': tf.math.log(bands), 'unit': ex['unit'], 'worn': tf.cast(ex['unit'] % 2, tf.float32)}

def random_gain(ex):
    return {**ex, 'bands': ex['bands'] + tf.random.uniform((), -0.2, 0.2)}

ds = tf.data.TFRecordDataset('pumps.tfrecord')
for stage in (to_bands, random_gain):
    ds = ds.map(stage)
ds = ds.shuffle(40).batch(8)
# %%
probe = keras.Sequential([keras.Input((32,)), keras.layers.Dense(1)])
opt = keras.optimizers.Adam(0.02)
opt.build(probe.trainable_variables)

@tf.function
def step(batch):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(batch['worn'], probe(batch['bands'])[:, 0]))
    opt.apply_gradients(zip(tape.gradient(loss, probe.trainable_variables), probe.trainable_variables))
    return loss
# %%
journal = []
for epoch in range(16):
    for batch in ds:
        loss = step(batch)
        journal.append({'epoch': epoch, 'loss': float(loss), 'units': batch['unit'].numpy(), 'level': batch['bands'].numpy().mean(1)})
    print(epoch, round(journal[-1]['loss'], 4))
# %% repair
ds = tf.data.TFRecordDataset('pumps.tfrecord').map(to_bands).cache().map(random_gain).shuffle(40).batch(8)
journal = []
for epoch in range(16):
    for batch in ds:
        loss = step(batch)
        journal.append({'epoch': epoch, 'loss': float(loss), 'units': batch['unit'].numpy(), 'level': batch['bands'].numpy().mean(1)})
    print(epoch, round(journal[-1]['loss'], 4))
# %% check
assert len(journal) == 80 and int(opt.iterations) in (80, 160), 'needs 16 epochs of 5 steps'
_u, _l = (np.array([_j[_k] for _j in journal]).reshape(16, 40) for _k in ('units', 'level'))
assert (np.sort(_u, 1) == np.arange(40)).all(), 'other examples'
assert len({tuple(_o) for _o in _u}) == 16, 'the order no longer changes'
_l = np.take_along_axis(_l, np.argsort(_u, 1), 1)
assert 0.1 < np.ptp(_l[1:], axis=0).min() and np.ptp(_l, axis=0).max() < 0.41, 'the gain is frozen or changed'
assert abs(_l[:, 1::2].mean() - _l[:, ::2].mean() - np.log(4)) < 0.05, 'the features changed'
