# cause: api.misuse
# mentions: val_auc_1
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
cancer = load_breast_cancer(as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(cancer.data.iloc[:, :10], cancer.target.values, train_size=320, test_size=96, random_state=3)
scaler = StandardScaler()
X_train = scaler.fit_transform(X_train).astype('float32')
X_test = scaler.transform(X_test).astype('float32')
# %%
from sklearn.model_selection import StratifiedKFold
class CFG:
    n_splits = 2
    epochs = 2
    lr = 0.02
    batch_size = 64

def get_model():
    inp = L.Input(shape=(X_train.shape[1],))
    x = L.Dense(8, activation='swish')(inp)
    model = keras.Model(inp, L.Dense(1, activation='sigmoid')(x))
    model.compile(optimizer=keras.optimizers.Adam(CFG.lr), loss='binary_crossentropy', metrics=[keras.metrics.AUC()])
    return model
# %%
fold_scores, test_preds = [], []
skf = StratifiedKFold(n_splits=CFG.n_splits, shuffle=True, random_state=11)
for fold, (trn, val) in enumerate(skf.split(X_train, y_train)):
    print('#' * 10, 'FOLD', fold + 1)
    model = get_model()
    history = model.fit(X_train[trn], y_train[trn], validation_data=(X_train[val], y_train[val]), epochs=CFG.epochs, batch_size=CFG.batch_size, verbose=0)
    fold_scores.append(np.max(history.history['val_auc']))
    test_preds.append(model(X_test).numpy().ravel())
pd.DataFrame({'id': range(len(X_test)), 'target': np.mean(test_preds, axis=0)}).to_csv('submission.csv', index=False)
print(f'CV AUC {np.mean(fold_scores):.4f}')
# %% repair
from sklearn.model_selection import StratifiedKFold
class CFG:
    n_splits = 2
    epochs = 2
    lr = 0.02
    batch_size = 64

def get_model():
    inp = L.Input(shape=(X_train.shape[1],))
    x = L.Dense(8, activation='swish')(inp)
    model = keras.Model(inp, L.Dense(1, activation='sigmoid')(x))
    model.compile(optimizer=keras.optimizers.Adam(CFG.lr), loss='binary_crossentropy', metrics=[keras.metrics.AUC(name='auc')])
    return model
fold_scores, test_preds = [], []
skf = StratifiedKFold(n_splits=CFG.n_splits, shuffle=True, random_state=11)
for fold, (trn, val) in enumerate(skf.split(X_train, y_train)):
    print('#' * 10, 'FOLD', fold + 1)
    model = get_model()
    history = model.fit(X_train[trn], y_train[trn], validation_data=(X_train[val], y_train[val]), epochs=CFG.epochs, batch_size=CFG.batch_size, verbose=0)
    fold_scores.append(np.max(history.history['val_auc']))
    test_preds.append(model(X_test).numpy().ravel())
pd.DataFrame({'id': range(len(X_test)), 'target': np.mean(test_preds, axis=0)}).to_csv('submission.csv', index=False)
print(f'CV AUC {np.mean(fold_scores):.4f}')
# %% check
assert len(fold_scores) == len(test_preds) == 2 and len(pd.read_csv('submission.csv')) == 96
_k = [k for k in history.history if k.startswith('val_auc')]
assert abs(fold_scores[-1] - max(history.history[_k[0]])) < 1e-6
