# cause: api.custom-object
# mentions: GeM
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
data = load_digits()
X = (data.images[:400, :, :, None] / 16).astype('float32')
y = data.target[:400]
X_train, X_val, y_train, y_val = train_test_split(X, y, test_size=80, stratify=y, random_state=1)
print('train', X_train.shape, 'val', X_val.shape)
# %%
class GeM(layers.Layer):
    def __init__(self, p=3.0, **kwargs):
        super().__init__(**kwargs)
        self.p = p
    def call(self, x):
        return tf.reduce_mean(tf.maximum(x, 1e-6) ** self.p, axis=[1, 2]) ** (1. / self.p)
    def get_config(self):
        return {**super().get_config(), 'p': self.p}

def my_mish(x):
    return x * tf.math.tanh(tf.math.softplus(x))

def top2(y_true, y_pred):
    return keras.metrics.sparse_top_k_categorical_accuracy(y_true, y_pred, k=2)
# %%
model = keras.Sequential([keras.Input((8, 8, 1)), layers.Conv2D(12, 3, activation=my_mish), GeM(p=4.0), layers.Dense(10, activation='softmax')])
model.compile(keras.optimizers.Adam(0.03), 'sparse_categorical_crossentropy', metrics=[top2])
ckpt = keras.callbacks.ModelCheckpoint('best.keras', monitor='val_loss', save_best_only=True)
history = model.fit(X_train, y_train, validation_data=(X_val, y_val), epochs=2, batch_size=64, callbacks=[ckpt], verbose=0)
# %%
best = keras.models.load_model('best.keras')
val_loss, val_top2 = best.evaluate(X_val, y_val, verbose=0)
print(f'best checkpoint: loss {val_loss:.3f}, top-2 {val_top2:.3f}')
# %% repair
best = keras.models.load_model('best.keras', custom_objects={'GeM': GeM, 'my_mish': my_mish, 'top2': top2})
val_loss, val_top2 = best.evaluate(X_val, y_val, verbose=0)
print(f'best checkpoint: loss {val_loss:.3f}, top-2 {val_top2:.3f}')
# %% check
_i = int(np.argmin(history.history['val_loss']))
assert best is not model and best.layers[1].p == 4
assert abs(val_loss - history.history['val_loss'][_i]) < 1e-4 and abs(val_top2 - history.history['val_top2'][_i]) < 1e-4
