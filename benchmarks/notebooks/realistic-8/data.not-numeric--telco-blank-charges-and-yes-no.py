# cause: data.not-numeric
# mentions: TotalCharges
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the competition's input folder
os.makedirs('data', exist_ok=True)
_r = np.random.default_rng(3)
_d = pd.DataFrame(_r.normal(size=(300, 4)).round(3), columns=['tenure', 'usage', 'balance', 'calls'])
_d.insert(0, 'id', range(1000, 1300))
_d['target'] = (_d.tenure + _d.usage > 0).astype(int)
_d['TotalCharges'] = (_d.usage * 300 + 2000).round(2).astype(str); _d.loc[[4, 90, 171], 'TotalCharges'] = ' '
_d['Churn'] = _d.pop('target').map({0: 'No', 1: 'Yes'})
_d.drop(columns='usage').to_csv('data/telco.csv', index=False)
# %%
df = pd.read_csv('data/telco.csv').drop(columns='id')
df.isnull().sum()
# %%
X, y = df.drop(columns='Churn'), df['Churn']
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=.2, random_state=5)
# %%
model = keras.Sequential([keras.Input((4,)), layers.BatchNormalization(momentum=.5), layers.Dense(8, activation='relu'), layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(.03), 'binary_crossentropy', metrics=['accuracy'])
# %%
model.fit(X_train, y_train, epochs=6, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% repair
df['TotalCharges'] = pd.to_numeric(df.TotalCharges, errors='coerce')
df = df.dropna().assign(Churn=lambda d: (d.Churn == 'Yes').astype(int))
X, y = df.drop(columns='Churn'), df['Churn']
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=.2, random_state=5)
model.fit(X_train, y_train, epochs=6, verbose=0)
loss, accuracy = model.evaluate(X_test, y_test, verbose=0)
# %% check
assert np.isfinite(loss) and accuracy > .85 and len(X_train) >= 235
_o = model(np.array([[0, 0, 0, 2600.], [0, 0, 0, 1400.]])).numpy().ravel()
assert _o[0] > .5 > _o[1]
