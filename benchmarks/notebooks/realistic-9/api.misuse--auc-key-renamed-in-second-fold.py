# cause: api.misuse
# mentions: val_auc
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_c = pd.DataFrame({'customerID': [f'C{_i:04d}' for _i in range(280)], 'tenure': _g.integers(1, 72, 280), 'MonthlyCharges': _g.uniform(20, 115, 280).round(2),
                   'SupportCalls': _g.poisson(2, 280), 'Contract': _g.choice(['Monthly', 'One year', 'Two year'], 280)})
_c['TotalCharges'] = (_c.tenure * _c.MonthlyCharges).round(2)
_c['Churn'] = (_c.MonthlyCharges / 2 - _c.tenure + _g.normal(0, 6, 280) > 8).astype(int)
_c.to_csv('telecom.csv', index=False)
# %%
import gc
import tensorflow as tf
from tensorflow.keras import layers, metrics
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

class CFG:
    seed = 2024
    n_splits = 3
    epochs = 2
    target = 'Churn'
    num_cols = ['tenure', 'MonthlyCharges', 'SupportCalls', 'TotalCharges']
tf.keras.utils.set_random_seed(CFG.seed)
# %%
train = pd.read_csv('telecom.csv')
train['fold'] = -1
for k, (_, idx) in enumerate(StratifiedKFold(CFG.n_splits, shuffle=True, random_state=CFG.seed).split(train, train[CFG.target])):
    train.loc[idx, 'fold'] = k
train.groupby('fold')[CFG.target].mean()
# %%
def create_model():
    inp = layers.Input((len(CFG.num_cols),))
    out = layers.Dense(1, activation='sigmoid')(layers.Dense(8, activation='gelu')(inp))
    model = tf.keras.Model(inp, out)
    model.compile(tf.keras.optimizers.Adam(0.02), 'binary_crossentropy', metrics=[metrics.AUC()])
    return model
# %%
def prepare(fold):
    trn, val = train[train.fold != fold], train[train.fold == fold]
    scaler = StandardScaler().fit(trn[CFG.num_cols])
    return [(scaler.transform(part[CFG.num_cols]), part[CFG.target].values) for part in (trn, val)]
# %%
fold_scores = []
oof = pd.Series(np.nan, index=train.index)
# %%
for fold in range(CFG.n_splits):
    (x_trn, y_trn), (x_val, y_val) = prepare(fold)
    model = create_model()
    hist = model.fit(x_trn, y_trn, validation_data=(x_val, y_val), epochs=CFG.epochs, verbose=0)
    oof[train.fold == fold] = model.predict(x_val, verbose=0).ravel()
    fold_scores.append(np.max(hist.history['val_auc']))
    print(f'fold {fold}: {fold_scores[-1]:.4f}')
    gc.collect()
print('CV', np.mean(fold_scores))
# %% repair
def create_model():
    inp = layers.Input((len(CFG.num_cols),))
    out = layers.Dense(1, activation='sigmoid')(layers.Dense(8, activation='gelu')(inp))
    model = tf.keras.Model(inp, out)
    model.compile(tf.keras.optimizers.Adam(0.02), 'binary_crossentropy', metrics=[metrics.AUC(name='auc')])
    return model
fold_scores = []
oof = pd.Series(np.nan, index=train.index)
for fold in range(CFG.n_splits):
    (x_trn, y_trn), (x_val, y_val) = prepare(fold)
    model = create_model()
    hist = model.fit(x_trn, y_trn, validation_data=(x_val, y_val), epochs=CFG.epochs, verbose=0)
    oof[train.fold == fold] = model.predict(x_val, verbose=0).ravel()
    fold_scores.append(np.max(hist.history['val_auc']))
    print(f'fold {fold}: {fold_scores[-1]:.4f}')
    gc.collect()
print('CV', np.mean(fold_scores))
# %% check
assert len(fold_scores) == 3, f'{len(fold_scores)} scores for 3 folds'
assert oof.notna().all() and fold_scores[-1] == max(next(_v for _k, _v in hist.history.items() if _k.startswith('val_auc')))
