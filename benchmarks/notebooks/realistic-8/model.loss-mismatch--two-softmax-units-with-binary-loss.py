# cause: model.loss-mismatch
# mentions: 2
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the reviews file
_r = np.random.default_rng(2)
_w = [['awful', 'boring', 'dull', 'weak'], ['great', 'superb', 'fun', 'moving']]
_f = 'the a film plot actor was and very story scene cast music'.split()
pd.DataFrame([(' '.join(_r.permutation(list(_r.choice(_w[_i % 2], 2)) + list(_r.choice(_f, _r.integers(2, 7))))), ['negative', 'positive'][_i % 2]) for _i in _r.permutation(200)], columns=['review', 'sentiment']).to_csv('reviews.csv', index=False)
# %%
df = pd.read_csv('reviews.csv')
df.sentiment.value_counts()
# %%
train_df, test_df = train_test_split(df, test_size=.2, random_state=0)
vec = layers.TextVectorization(output_mode='multi_hot')
vec.adapt(train_df.review.tolist())
X_train, X_test = vec(train_df.review.tolist()).numpy(), vec(test_df.review.tolist()).numpy()
y_train = (train_df.sentiment == 'positive').astype(int).values
# %%
model = keras.Sequential([keras.Input((X_train.shape[1],)), layers.Dense(8, activation='relu'), layers.Dense(2, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'binary_crossentropy', metrics=['accuracy'])
# %%
model.fit(X_train, y_train, epochs=5, verbose=0)
test_df['predicted'] = np.array(['negative', 'positive'])[model.predict(X_test, verbose=0).argmax(axis=1)]
# %% repair
model = keras.Sequential([keras.Input((X_train.shape[1],)), layers.Dense(8, activation='relu'), layers.Dense(2, activation='softmax')])
model.compile(keras.optimizers.Adam(.03), 'sparse_categorical_crossentropy', metrics=['accuracy'])
model.fit(X_train, y_train, epochs=5, verbose=0)
test_df['predicted'] = np.array(['negative', 'positive'])[model.predict(X_test, verbose=0).argmax(axis=1)]
# %% check
assert (test_df.predicted == test_df.sentiment).mean() > .85
