# cause: data.not-numeric
# mentions: TotalCharges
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
_c['TotalCharges'] = _c.TotalCharges.astype(str)
_c.loc[[12, 140, 222], 'TotalCharges'] = ' '
_c['Churn'] = _c.Churn.map({0: 'No', 1: 'Yes'})
_c.to_csv('telecom.csv', index=False)
# %%
import tensorflow as tf
from tensorflow import keras
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(1)
# %%
df = pd.read_csv('telecom.csv')
df.drop('customerID', axis='columns', inplace=True)
df.isnull().sum()
# %%
def print_unique_col_values(df):
    for column in df:
        if df[column].nunique() < 5:
            print(f'{column}: {df[column].unique()}')
print_unique_col_values(df)
# %%
df2 = pd.get_dummies(data=df, columns=['Contract'], dtype=int)
df2.sample(5)
# %%
X = df2.drop('Churn', axis='columns')
y = df2['Churn']
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=5)
X_train.shape
# %%
model = keras.Sequential([
    keras.Input((X_train.shape[1],)),
    keras.layers.BatchNormalization(momentum=0.5),
    keras.layers.Dense(12, activation='relu'),
    keras.layers.Dense(1, activation='sigmoid'),
])
model.compile(optimizer=keras.optimizers.Adam(0.03), loss='binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(X_train, y_train, epochs=6, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% repair
df = pd.read_csv('telecom.csv')
df.drop('customerID', axis='columns', inplace=True)
df.isnull().sum()
df['TotalCharges'] = pd.to_numeric(df.TotalCharges, errors='coerce').fillna(0)
df['Churn'] = (df.Churn == 'Yes').astype(int)
df2 = pd.get_dummies(data=df, columns=['Contract'], dtype=int)
df2.sample(5)
X = df2.drop('Churn', axis='columns')
y = df2['Churn']
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=5)
X_train.shape
model = keras.Sequential([
    keras.Input((X_train.shape[1],)),
    keras.layers.BatchNormalization(momentum=0.5),
    keras.layers.Dense(12, activation='relu'),
    keras.layers.Dense(1, activation='sigmoid'),
])
model.compile(optimizer=keras.optimizers.Adam(0.03), loss='binary_crossentropy', metrics=['accuracy'])
history = model.fit(X_train, y_train, epochs=6, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% check
assert len(history.history['loss']) == 6 and np.isfinite(loss) and accuracy > .75
assert model.input_shape[1] == 7 and len(X_train) + len(X_test) >= 277
assert np.asarray(X_train, float).max() > 1000 or np.abs(np.asarray(X_train, float)).max() < 10, 'the charges became category codes'
