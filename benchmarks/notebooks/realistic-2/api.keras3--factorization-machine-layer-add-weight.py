# cause: api.keras3
# mentions: add_weight
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_g = np.random.default_rng(5)
_t = pd.DataFrame({'id': np.arange(240), 'age': _g.integers(18, 80, 240), 'tenure': _g.integers(0, 60, 240), 'balance': _g.gamma(2, 900, 240).round(2),
                   'monthly_fee': _g.uniform(10, 90, 240).round(2), 'n_products': _g.integers(1, 5, 240)})
_t['churn'] = (_t.monthly_fee / 30 - _t.tenure / 18 + _g.normal(0, .5, 240) > 0).astype(int)
_t[:192].to_csv('data/train.csv', index=False); _t[192:].drop(columns='churn').to_csv('data/test.csv', index=False)
# %%
train_df = pd.read_csv('data/train.csv')
test_df = pd.read_csv('data/test.csv')
print(f'train {train_df.shape}, test {test_df.shape}')
train_df.head(3)
# %%
from sklearn.preprocessing import StandardScaler
features = [c for c in test_df.columns if c != 'id']
scaler = StandardScaler().fit(train_df[features])
X = scaler.transform(train_df[features]).astype('float32')
X_test = scaler.transform(test_df[features]).astype('float32')
y = train_df['churn'].values
# %%
class FMLayer(layers.Layer):
    """Second-order factorization machine."""
    def __init__(self, k=4, l2=1e-4, **kwargs):
        super(FMLayer, self).__init__(**kwargs)
        self.k, self.l2 = k, l2
    def build(self, input_shape):
        n = int(input_shape[-1])
        self.w0 = self.add_weight('w0', shape=(1,), initializer='zeros')
        self.w = self.add_weight('w', (n, 1), initializer='glorot_uniform')
        self.v = self.add_weight('v', shape=(n, self.k), initializer='random_normal',
                                 regularizer=keras.regularizers.l2(self.l2))
    def call(self, x):
        linear = tf.matmul(x, self.w) + self.w0
        pairs = tf.square(tf.matmul(x, self.v)) - tf.matmul(tf.square(x), tf.square(self.v))
        return linear + 0.5 * tf.reduce_sum(pairs, axis=1, keepdims=True)
# %%
def deep_fm(n_features):
    inp = keras.Input(shape=(n_features,))
    deep = layers.Dense(1)(layers.Dense(8, activation='relu')(inp))
    out = layers.Activation('sigmoid')(layers.Add()([FMLayer(k=3, name='fm')(inp), deep]))
    return keras.Model(inp, out)
# %%
model = deep_fm(len(features))
model.compile(optimizer='adam', loss='binary_crossentropy')
hist = model.fit(X, y, epochs=2, batch_size=32, verbose=0)
pd.DataFrame({'id': test_df.id, 'churn': model.predict(X_test, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% repair
class FMLayer(layers.Layer):
    """Second-order factorization machine."""
    def __init__(self, k=4, l2=1e-4, **kwargs):
        super(FMLayer, self).__init__(**kwargs)
        self.k, self.l2 = k, l2
    def build(self, input_shape):
        n = int(input_shape[-1])
        self.w0 = self.add_weight(name='w0', shape=(1,), initializer='zeros')
        self.w = self.add_weight(name='w', shape=(n, 1), initializer='glorot_uniform')
        self.v = self.add_weight(name='v', shape=(n, self.k), initializer='random_normal',
                                 regularizer=keras.regularizers.l2(self.l2))
    def call(self, x):
        linear = tf.matmul(x, self.w) + self.w0
        pairs = tf.square(tf.matmul(x, self.v)) - tf.matmul(tf.square(x), tf.square(self.v))
        return linear + 0.5 * tf.reduce_sum(pairs, axis=1, keepdims=True)
model = deep_fm(len(features))
model.compile(optimizer='adam', loss='binary_crossentropy')
hist = model.fit(X, y, epochs=2, batch_size=32, verbose=0)
pd.DataFrame({'id': test_df.id, 'churn': model.predict(X_test, verbose=0)[:, 0]}).to_csv('submission.csv', index=False)
# %% check
_fm = model.get_layer('fm')
assert [tuple(v.shape) for v in _fm.trainable_weights] == [(1,), (5, 1), (5, 3)] and _fm.v.regularizer is not None
assert len(hist.history['loss']) == 2 and pd.read_csv('submission.csv').churn.between(0, 1).sum() == 48
