# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(160, 4)).astype('float32'); y = (X[:, 0] > 1.3).astype('float32')
def batch_recall(y_true, y_pred):  # undefined for a batch without positives; only Recall() is used for decisions
    y_true = tf.reshape(tf.cast(y_true, tf.float32), [-1])
    return tf.reduce_sum(y_true * tf.round(tf.reshape(y_pred, [-1]))) / tf.reduce_sum(y_true)
def loss_on_positives(y_true, y_pred):
    return tf.reduce_mean(-tf.math.log(tf.boolean_mask(tf.reshape(y_pred, [-1]), tf.reshape(y_true, [-1]) > 0)))
model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=[keras.metrics.Recall(), batch_recall, loss_on_positives])
# %%
history = model.fit(X, y, epochs=4, batch_size=8, verbose=0)
false_alarms = model.evaluate(X[y == 0], y[y == 0], return_dict=True, verbose=0)
print(false_alarms['loss'])
