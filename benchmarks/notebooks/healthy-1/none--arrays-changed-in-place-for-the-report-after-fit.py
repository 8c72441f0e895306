# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.integers(0, 20, (96, 5)); y = (X[:, 0] % 3).astype('float32')
model = keras.Sequential([keras.Input((5,), dtype='int32'), layers.Embedding(20, 4), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.05), 'sparse_categorical_crossentropy', jit_compile=True)
# %%
history = model.fit(X, y, epochs=4, verbose=0)
proba = model.predict(X, verbose=0)
X += 1000; y += 1  # back to catalogue numbers and grades 1 to 3
unsure = proba.max(1) < .8
y[unsure] = np.nan; proba[unsure] = np.nan  # left blank in the report
pd.DataFrame(np.c_[X, y, proba]).to_csv('report.csv', index=False)
