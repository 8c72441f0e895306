# cause: api.keras3, api.misuse
# mentions: learning_rate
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
import tensorflow as tf
import tensorflow.keras.backend as K
from tensorflow.keras import Sequential, callbacks, layers
from sklearn.preprocessing import QuantileTransformer

class Config:
    base_lr = 1e-3
    max_lr = 2e-2
    step_size = 7
    epochs = 3
    batch = 32
# %%
df = pd.read_csv('telecom.csv').drop(columns='customerID')
df.groupby('Contract').Churn.mean()
# %%
target = df.pop('Churn').to_numpy()
feats = QuantileTransformer(n_quantiles=50).fit_transform(pd.get_dummies(df, dtype=float))
# %%
class CyclicLR(callbacks.Callback):
    """Triangular policy."""
    def __init__(self, base_lr, max_lr, step_size):
        super().__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.it = 0
        self.rates = []

    def clr(self):
        cycle = np.floor(1 + self.it / (2 * self.step_size))
        x = np.abs(self.it / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * max(0, 1 - x)

    def on_train_batch_begin(self, batch, logs=None):
        K.set_value(self.model.optimizer.lr, self.clr())

    def on_train_batch_end(self, batch, logs=None):
        self.rates.append(float(K.get_value(self.model.optimizer.lr)))
        self.it += 1
# %%
net = Sequential([layers.Input((feats.shape[1],)), layers.Dense(12, activation='elu'), layers.Dense(1, activation='sigmoid')])
net.compile(tf.keras.optimizers.SGD(momentum=0.9), 'binary_crossentropy', metrics=['AUC'])
# %%
clr = CyclicLR(Config.base_lr, Config.max_lr, Config.step_size)
h = net.fit(feats, target, validation_split=0.2, epochs=Config.epochs, batch_size=Config.batch, callbacks=[clr], verbose=0)
pd.Series(clr.rates).describe()
# %% repair
class CyclicLR(callbacks.Callback):
    """Triangular policy."""
    def __init__(self, base_lr, max_lr, step_size):
        super().__init__()
        self.base_lr, self.max_lr, self.step_size = base_lr, max_lr, step_size
        self.it = 0
        self.rates = []

    def clr(self):
        cycle = np.floor(1 + self.it / (2 * self.step_size))
        x = np.abs(self.it / self.step_size - 2 * cycle + 1)
        return self.base_lr + (self.max_lr - self.base_lr) * max(0, 1 - x)

    def on_train_batch_begin(self, batch, logs=None):
        self.model.optimizer.learning_rate.assign(self.clr())

    def on_train_batch_end(self, batch, logs=None):
        self.rates.append(float(K.get_value(self.model.optimizer.learning_rate)))
        self.it += 1
clr = CyclicLR(Config.base_lr, Config.max_lr, Config.step_size)
h = net.fit(feats, target, validation_split=0.2, epochs=Config.epochs, batch_size=Config.batch, callbacks=[clr], verbose=0)
pd.Series(clr.rates).describe()
# %% check
assert len(h.history['loss']) == 3 and len(clr.rates) == 21
assert abs(clr.rates[0] - 1e-3) < 1e-6 and abs(max(clr.rates) - 2e-2) < 1e-6, 'the rate does not cycle'
assert abs(float(net.optimizer.learning_rate) - clr.rates[-1]) < 1e-6
