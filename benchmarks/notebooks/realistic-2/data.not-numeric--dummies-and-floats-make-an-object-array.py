# cause: data.not-numeric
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
for frame in (train_df, test_df):
    frame['segment'] = pd.cut(frame.age, [0, 30, 55, 120], labels=['young', 'middle', 'senior'])
    frame['log_balance'] = np.log1p(frame.balance) / 10
    frame['is_new'] = frame.tenure < 6
    frame['fee'] = frame.monthly_fee / 100
# %%
both = pd.get_dummies(pd.concat([train_df, test_df])[['segment', 'log_balance', 'is_new', 'fee']])
X, X_test = both.iloc[:len(train_df)].values, both.iloc[len(train_df):].values
y = train_df.churn.values
# %%
from sklearn.model_selection import KFold
def create_model():
    model = keras.Sequential([layers.Input((X.shape[1],)), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
    model.compile('adam', 'binary_crossentropy')
    return model
# %%
test_pred = np.zeros(len(X_test)); fold_loss = []
for tr, va in KFold(2).split(X):
    model = create_model()
    h = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=1, verbose=0)
    fold_loss.append(h.history['val_loss'][-1])
    test_pred += model.predict(X_test, verbose=0).ravel() / 2
pd.DataFrame({'id': test_df.id, 'churn': test_pred}).to_csv('submission.csv', index=False)
# %% repair
X, X_test = X.astype('float32'), X_test.astype('float32')
test_pred = np.zeros(len(X_test)); fold_loss = []
for tr, va in KFold(2).split(X):
    model = create_model()
    h = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=1, verbose=0)
    fold_loss.append(h.history['val_loss'][-1])
    test_pred += model.predict(X_test, verbose=0).ravel() / 2
pd.DataFrame({'id': test_df.id, 'churn': test_pred}).to_csv('submission.csv', index=False)
# %% check
assert len(fold_loss) == 2 and model.input_shape == (None, 6) and pd.read_csv('submission.csv').churn.between(1e-4, 1).sum() == 48
assert abs(fold_loss[-1] - np.mean(keras.losses.binary_crossentropy(y[96:, None], model(both.values[96:192].astype('float32'))))) < 1e-4
