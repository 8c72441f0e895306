# cause: api.keras3, api.misuse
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
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

class RocAucEvaluation(keras.callbacks.Callback):
    def __init__(self, model, validation_data, fold):
        super().__init__()
        self.model = model
        self.X_val, self.y_val = validation_data
        self.fold = fold
        self.scores = []

    def on_epoch_end(self, epoch, logs=None):
        score = roc_auc_score(self.y_val, self.model(self.X_val).numpy())
        if not self.scores or score > max(self.scores):
            self.model.save_weights(f'best_fold{self.fold}.h5')
        self.scores.append(score)
# %%
def baseline():
    m = keras.Sequential([layers.Input((X.shape[1],)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
    m.compile(keras.optimizers.Adam(0.02), 'binary_crossentropy')
    return m
# %%
oof = np.zeros(len(X)); best = []
for fold, (trn, val) in enumerate(StratifiedKFold(2, shuffle=True, random_state=SEED).split(X, y)):
    model = baseline()
    roc = RocAucEvaluation(model, (X[val], y[val]), fold)
    model.fit(X[trn], y[trn], epochs=3, callbacks=[roc], verbose=0)
    model.load_weights('best_fold%d.h5' % fold)
    oof[val] = model(X[val]).numpy().ravel()
    best.append(max(roc.scores))
print('CV', roc_auc_score(y, oof))
# %% repair
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

class RocAucEvaluation(keras.callbacks.Callback):
    def __init__(self, model, validation_data, fold):
        super().__init__()
        self.set_model(model)
        self.X_val, self.y_val = validation_data
        self.fold = fold
        self.scores = []

    def on_epoch_end(self, epoch, logs=None):
        score = roc_auc_score(self.y_val, self.model(self.X_val).numpy())
        if not self.scores or score > max(self.scores):
            self.model.save_weights(f'best_fold{self.fold}.weights.h5')
        self.scores.append(score)
oof = np.zeros(len(X)); best = []
for fold, (trn, val) in enumerate(StratifiedKFold(2, shuffle=True, random_state=SEED).split(X, y)):
    model = baseline()
    roc = RocAucEvaluation(model, (X[val], y[val]), fold)
    model.fit(X[trn], y[trn], epochs=3, callbacks=[roc], verbose=0)
    model.load_weights('best_fold%d.weights.h5' % fold)
    oof[val] = model(X[val]).numpy().ravel()
    best.append(max(roc.scores))
print('CV', roc_auc_score(y, oof))
# %% check
assert len(best) == 2 and len(roc.scores) == 3 and (oof > 0).all() and len(glob.glob('best_fold*')) >= 2
assert abs(roc_auc_score(y[val], oof[val]) - best[-1]) < 1e-6
