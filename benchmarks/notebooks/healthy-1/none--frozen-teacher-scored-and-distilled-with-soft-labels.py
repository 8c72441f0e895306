# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 5)).astype('float32'); y = X[:, :3].argmax(1)
teacher = keras.Sequential([keras.Input((5,)), layers.Dense(24, activation='relu'), layers.Dense(3)])
teacher.compile(keras.optimizers.Adam(.03), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
teacher.fit(X, y, epochs=5, verbose=0)
# %%
teacher.trainable = False
teacher.compile(metrics=['sparse_categorical_accuracy'], loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
print(teacher.evaluate(X, y, verbose=0))
soft = tf.nn.softmax(teacher.predict(X, verbose=0) / 3).numpy().astype('float16')
student = keras.Sequential([keras.Input((5,)), layers.Dense(3, activation='softmax')])
student.compile(keras.optimizers.Adam(.03), 'categorical_crossentropy', metrics=['kl_divergence'])
history = student.fit(X, soft, epochs=5, verbose=0)
