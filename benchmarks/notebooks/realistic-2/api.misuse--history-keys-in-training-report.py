# cause: api.misuse
# mentions: val_accuracy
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
def get_model(width):
    model = keras.Sequential([layers.Input((5,)), layers.Dense(width, activation='relu'), layers.Dense(1, activation='sigmoid')])
    model.compile('adam', 'binary_crossentropy', metrics=['accuracy', keras.metrics.AUC()])
    return model
# %%
keras.backend.clear_session()
histories = {}
for width in [4, 16]:
    histories[width] = get_model(width).fit(X, y, validation_split=0.25, epochs=3, batch_size=48, verbose=0)
_want = [(max(next(v for k, v in h.history.items() if k.startswith('val_auc'))), h.history['val_accuracy'][-1]) for h in histories.values()]
# %%
def summarize(history):
    h = history.history
    return {'best_epoch': int(np.argmax(h['val_auc'])) + 1, 'best_auc': max(h['val_auc']), 'last_acc': h['val_acc'][-1]}
# %%
report = pd.DataFrame({width: summarize(h) for width, h in histories.items()}).T
report.sort_values('best_auc', ascending=False)
# %% repair
def summarize(history):
    h = history.history
    auc = next(v for k, v in h.items() if k.startswith('val_auc'))
    return {'best_epoch': int(np.argmax(auc)) + 1, 'best_auc': max(auc), 'last_acc': h['val_accuracy'][-1]}
report = pd.DataFrame({width: summarize(h) for width, h in histories.items()}).T
report.sort_values('best_auc', ascending=False)
# %% check
assert list(report.index) == [4, 16] and np.allclose(report[['best_auc', 'last_acc']].values.astype(float), _want)
