# cause: model.index-out-of-range
# mentions: 50
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_filler = 'the a this phone case battery screen cable box was is really quite very after week month price size colour delivery charger sound button strap fit and but it my'.split()
_mood = [['awful', 'broken', 'refund'], ['great', 'perfect', 'love']]
_y = _g.integers(0, 2, 180)
pd.DataFrame({'review': [' '.join(_g.permutation(list(_g.choice(_filler, _g.integers(3, 11))) + list(_g.choice(_mood[_k], 2)))) for _k in _y], 'liked': _y}).to_csv('reviews.csv', index=False)
# %%
import tensorflow as tf
from tensorflow.keras import layers, losses
tf.keras.utils.set_random_seed(42)
VOCAB_SIZE = 50
SEQ_LEN = 24
EMBEDDING_DIM = 6
# %%
frame = pd.read_csv('reviews.csv')
raw = tf.data.Dataset.from_tensor_slices((frame.review.tolist(), frame.liked.values))
raw_train, raw_val = raw.take(144).batch(16), raw.skip(144).batch(16)
for text, label in raw.take(2):
    print(label.numpy(), text.numpy())
# %%
# v2: bigrams too, so keep more tokens
vectorize_layer = layers.TextVectorization(max_tokens=300, ngrams=2, output_mode='int', output_sequence_length=SEQ_LEN)
vectorize_layer.adapt(raw_train.map(lambda text, label: text))
print(vectorize_layer.get_vocabulary()[-5:])
# %%
def vectorize_text(text, label):
    return vectorize_layer(text), label

train_ds = raw_train.map(vectorize_text).cache()
val_ds = raw_val.map(vectorize_text).cache()
# %%
model = tf.keras.Sequential([
    layers.Embedding(VOCAB_SIZE, EMBEDDING_DIM),
    layers.Conv1D(6, 3, activation='relu'),
    layers.GlobalMaxPooling1D(),
    layers.Dense(1),
])
model.compile(loss=losses.BinaryCrossentropy(from_logits=True), optimizer='adam', metrics=[tf.keras.metrics.BinaryAccuracy(threshold=0.0)])
# %%
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% repair
model = tf.keras.Sequential([
    layers.Embedding(vectorize_layer.vocabulary_size(), EMBEDDING_DIM),
    layers.Conv1D(6, 3, activation='relu'),
    layers.GlobalMaxPooling1D(),
    layers.Dense(1),
])
model.compile(loss=losses.BinaryCrossentropy(from_logits=True), optimizer='adam', metrics=[tf.keras.metrics.BinaryAccuracy(threshold=0.0)])
history = model.fit(train_ds, validation_data=val_ds, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2 and vectorize_layer.vocabulary_size() == 300
assert max(int(tf.reduce_max(_x)) for _x, _ in train_ds) == 299 and model.layers[0].input_dim >= 300
