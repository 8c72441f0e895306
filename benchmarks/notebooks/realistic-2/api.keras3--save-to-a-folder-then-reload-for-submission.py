# cause: api.keras3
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
class Config:
    exp = 'exp012'
    out_dir = 'output'
    seeds = [1, 2]
    epochs = 2
os.makedirs(Config.out_dir, exist_ok=True)
# %%
def fit_one(seed):
    set_seed(seed)
    net = keras.Sequential([layers.Input((len(features),)), layers.Dense(12, activation='swish'), layers.Dense(1, activation='sigmoid')])
    net.compile('adam', 'binary_crossentropy')
    net.fit(X, y, epochs=Config.epochs, verbose=0)
    return net
nets = {seed: fit_one(seed) for seed in Config.seeds}
_want = np.mean([n(X_test).numpy().ravel() for n in nets.values()], axis=0)
# %%
for seed, net in nets.items():
    net.save(f'{Config.out_dir}/{Config.exp}_seed{seed}', save_format='tf')

# make sure that the saved models give the submission
blend = np.zeros(len(test_df))
for seed in Config.seeds:
    restored = tf.keras.models.load_model(os.path.join(Config.out_dir, f'{Config.exp}_seed{seed}'))
    blend += restored.predict(X_test, verbose=0).ravel() / len(Config.seeds)
test_df[['id']].assign(churn=blend).to_csv('submission.csv', index=False)
# %% repair
for seed, net in nets.items():
    net.save(f'{Config.out_dir}/{Config.exp}_seed{seed}.keras')

# make sure that the saved models give the submission
blend = np.zeros(len(test_df))
for seed in Config.seeds:
    restored = tf.keras.models.load_model(os.path.join(Config.out_dir, f'{Config.exp}_seed{seed}.keras'))
    blend += restored.predict(X_test, verbose=0).ravel() / len(Config.seeds)
test_df[['id']].assign(churn=blend).to_csv('submission.csv', index=False)
# %% check
assert np.allclose(pd.read_csv('submission.csv').churn, _want, atol=1e-5)
assert all(glob.glob(f'output/exp012_seed{s}*') for s in (1, 2))
