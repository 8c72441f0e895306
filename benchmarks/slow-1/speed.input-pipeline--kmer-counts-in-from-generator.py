# cause: speed.input-pipeline
# result: fit
# %%
import itertools
import numpy as np
import tensorflow as tf
import keras
from keras import layers, ops

rng = np.random.default_rng(3)
is_host = np.arange(192) % 2
contigs = [''.join(rng.choice(list('ACGT'), 12000, p=[.3, .2, .2, .3] if h else [.2, .3, .3, .2])) for h in is_host]
# %%
K = 3
KMERS = {''.join(k): i for i, k in enumerate(itertools.product('ACGT', repeat=K))}

def kmer_profile(seq):
    counts = np.zeros(len(KMERS))
    for i in range(len(seq) - K + 1):
        counts[KMERS[seq[i:i + K]]] += 1
    return (counts / counts.mean()).astype('float32')

def examples():
    for seq, label in zip(contigs, is_host):
        yield kmer_profile(seq), [float(label)]

signature = (tf.TensorSpec((64,), tf.float32), tf.TensorSpec((1,), tf.float32))
profiles = tf.data.Dataset.from_generator(examples, output_signature=signature)
train_ds = profiles.skip(32).shuffle(160).batch(16)
val_ds = profiles.take(32).batch(16)
# %%
def label_mean(y_true, y_pred):
    return ops.mean(y_true)

def batch_skew(y_true, y_pred):
    return ops.square(ops.mean(y_true) - 0.5)

clf = keras.Sequential([keras.Input((64,)), layers.Dense(1, activation='sigmoid')])
clf.compile(keras.optimizers.Adam(0.01), 'binary_crossentropy', metrics=[label_mean, batch_skew])
# %%
fit = clf.fit(train_ds, validation_data=val_ds, epochs=14, verbose=2)
# %% repair
train_ds = profiles.skip(32).cache().shuffle(160).batch(16)
val_ds = profiles.take(32).batch(16).cache()
fit = clf.fit(train_ds, validation_data=val_ds, epochs=14, verbose=2)
# %% check
_h = fit.history
assert len(_h['loss']) == len(_h['val_loss']) == 14 and int(clf.optimizer.iterations) in (140, 280), 'needs 14 epochs of 10 steps'
assert np.allclose(_h['label_mean'], 0.5, atol=1e-4), 'other examples'
assert np.ptp(_h['batch_skew'][1:]) > 1e-3, 'the batches are the same in every epoch'
_p = np.asarray(clf(np.stack([kmer_profile(_s) for _s in contigs[:32]])))[:, 0]
assert np.isclose(_h['val_loss'][-1], -np.log(np.where(is_host[:32], _p, 1 - _p)).mean(), rtol=1e-2, atol=1e-5), 'the validation data changed'
assert _h['val_loss'][-1] < 0.3, 'the model did not learn'
