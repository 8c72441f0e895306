# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(150, 5)).astype('float32')
y = np.array([1, 2, 4])[X[:, :3].argmax(1)]  # 0 is "unsure"; no row of class 3 in this extract
y[::15] = 0
model = keras.Sequential([keras.Input((5,)), layers.Dense(12, activation='relu'), layers.Dense(5, activation='softmax')])
model.compile(keras.optimizers.Adam(.02), 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X, y, class_weight={0: 0., 1: 1., 2: 1., 3: 1., 4: 2.5}, epochs=5, verbose=0)
sure = y > 0
print(model.evaluate(X[sure], y[sure], verbose=0))
