# cause: api.misuse, model.loss-mismatch, api.keras3
# mentions: bill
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
import keras
from keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(8)
# %%
customers = pd.read_csv('telecom.csv', index_col='customerID')
train, test = train_test_split(customers, test_size=0.2, random_state=1)
stats = train[['tenure', 'SupportCalls', 'TotalCharges']].describe().transpose()
stats
# %%
def norm(frame):
    return ((frame[stats.index] - stats['mean']) / stats['std']).to_numpy('float32')

def format_output(frame):
    return {'churn': frame.Churn.to_numpy('float32'), 'bill': frame.MonthlyCharges.to_numpy('float32') / 100}

train_X, test_X = norm(train), norm(test)
train_Y, test_Y = format_output(train), format_output(test)
# %%
inputs = keras.Input(shape=(3,))
shared = layers.Dense(16, activation='relu')(inputs)
churn_head = layers.Dense(1, activation='sigmoid', name='churn')(shared)
bill_head = layers.Dense(1, name='bill_output')(layers.Dense(8, activation='relu')(shared))
model = keras.Model(inputs=inputs, outputs=[churn_head, bill_head])
print(model.summary())
# %%
model.compile(optimizer=keras.optimizers.RMSprop(0.01),
              loss={'churn': 'binary_crossentropy', 'bill': 'mse'},
              loss_weights={'churn': 1.0, 'bill': 0.25})
# %%
history = model.fit(train_X, train_Y, epochs=3, batch_size=16, validation_data=(test_X, test_Y), verbose=0)
p_churn, p_bill = model.predict(test_X, verbose=0)
# %% repair
inputs = keras.Input(shape=(3,))
shared = layers.Dense(16, activation='relu')(inputs)
churn_head = layers.Dense(1, activation='sigmoid', name='churn')(shared)
bill_head = layers.Dense(1, name='bill')(layers.Dense(8, activation='relu')(shared))
model = keras.Model(inputs=inputs, outputs=[churn_head, bill_head])
print(model.summary())
model.compile(optimizer=keras.optimizers.RMSprop(0.01),
              loss={'churn': 'binary_crossentropy', 'bill': 'mse'},
              loss_weights={'churn': 1.0, 'bill': 0.25})
history = model.fit(train_X, train_Y, epochs=3, batch_size=16, validation_data=(test_X, test_Y), verbose=0)
p_churn, p_bill = model.predict(test_X, verbose=0)
# %% check
assert len(history.history['val_loss']) == 3 and p_churn.shape == p_bill.shape == (56, 1)
from sklearn.metrics import log_loss
_want = log_loss(test.Churn, p_churn.ravel()) + .25 * np.mean((p_bill.ravel() - test.MonthlyCharges.values / 100) ** 2)
assert abs(history.history['val_loss'][-1] - _want) < 2e-3, 'a loss or its weight changed'
