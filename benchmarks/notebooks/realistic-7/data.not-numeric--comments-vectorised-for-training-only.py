# cause: data.not-numeric, model.dtype, model.input-shape
# mentions: vectorize
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the competition's input folder
_r = np.random.default_rng(0)
_w = ['lovely thanks great helpful agree'.split(), 'awful stupid hate trash idiot'.split()]
_d = pd.DataFrame([(i, ' '.join(_r.choice(_w[i % 2] + ['this', 'is'], 6)), i % 2) for i in range(120)], columns=['id', 'comment_text', 'toxic'])
_d[:96].to_csv('train.csv', index=False); _d[96:].drop(columns='toxic').to_csv('test.csv', index=False)
# %%
train, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')
vectorize = layers.TextVectorization(max_tokens=40, output_sequence_length=8)
vectorize.adapt(train.comment_text.tolist())
# %%
train_ds = tf.data.Dataset.from_tensor_slices((train.comment_text.tolist(), train.toxic.values)).batch(16).map(lambda t, y: (vectorize(t), y))
model = keras.Sequential([keras.Input((8,), dtype='int64'), layers.Embedding(40, 8), layers.GlobalMaxPooling1D(), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.03), 'binary_crossentropy')
model.fit(train_ds, epochs=4, verbose=0)
_want = model(vectorize(test.comment_text.tolist())).numpy().ravel()
# %%
submission = test[['id']].copy()
submission['toxic'] = model.predict(np.array(test.comment_text.tolist()), verbose=0).ravel()
submission.to_csv('submission.csv', index=False)
# %% repair
submission = test[['id']].copy()
submission['toxic'] = model.predict(vectorize(test.comment_text.tolist()), verbose=0).ravel()
submission.to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').toxic, _want, atol=1e-5)
