# cause: api.misuse, api.keras3
# mentions: float
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
os.makedirs('housing', exist_ok=True)
_h = pd.DataFrame({'Id': range(1, 261), 'LivArea': _g.normal(1500, 350, 260).round(), 'Rooms': _g.integers(2, 9, 260), 'YearBuilt': _g.integers(1930, 2020, 260),
                   'LotArea': _g.gamma(6, 1500, 260).round(), 'Garage': _g.integers(0, 4, 260)})
_h['SalePrice'] = (90 * _h.LivArea + 9000 * _h.Garage + 500 * (_h.YearBuilt - 1900) + _g.normal(0, 6000, 260)).astype(int)
_h[:200].to_csv('housing/train.csv', index=False)
_h[200:].drop(columns='SalePrice').to_csv('housing/test.csv', index=False)
# %%
import tensorflow as tf
from tensorflow import keras
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import StandardScaler, OneHotEncoder
from sklearn.model_selection import train_test_split
START_LR = 0.02
HOLD = 2
# %%
homes = pd.read_csv('housing/train.csv').drop('Id', axis=1)
homes.describe().round(1)
# %%
y = np.log(homes.pop('SalePrice')) - 12
preprocessor = make_column_transformer(
    (StandardScaler(), ['LivArea', 'Rooms', 'YearBuilt', 'LotArea']),
    (OneHotEncoder(sparse_output=False), ['Garage']),
)
X_train, X_valid, y_train, y_valid = train_test_split(homes, y, train_size=0.75, random_state=1)
X_train = preprocessor.fit_transform(X_train)
X_valid = preprocessor.transform(X_valid)
input_shape = [X_train.shape[1]]
# %%
def scheduler(epoch, lr):
    if epoch < HOLD:
        return lr
    else:
        return lr * tf.math.exp(-0.1)

lr_callback = keras.callbacks.LearningRateScheduler(scheduler)
# %%
model = keras.Sequential([
    keras.layers.Dense(16, activation='relu', input_shape=input_shape),
    keras.layers.Dense(1),
])
model.compile(optimizer=keras.optimizers.Adam(START_LR), loss='mae')
# %%
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), batch_size=32, epochs=5, callbacks=[lr_callback], verbose=0)
history_df = pd.DataFrame(history.history)
final_lr = history.history['lr'][-1]
print('Minimum validation loss: {:0.4f}, last rate {:0.5f}'.format(history_df['val_loss'].min(), final_lr))
# %% repair
def scheduler(epoch, lr):
    if epoch < HOLD:
        return lr
    else:
        return float(lr * tf.math.exp(-0.1))

lr_callback = keras.callbacks.LearningRateScheduler(scheduler)
model = keras.Sequential([
    keras.layers.Dense(16, activation='relu', input_shape=input_shape),
    keras.layers.Dense(1),
])
model.compile(optimizer=keras.optimizers.Adam(START_LR), loss='mae')
history = model.fit(X_train, y_train, validation_data=(X_valid, y_valid), batch_size=32, epochs=5, callbacks=[lr_callback], verbose=0)
history_df = pd.DataFrame(history.history)
final_lr = history.history['learning_rate'][-1]
print('Minimum validation loss: {:0.4f}, last rate {:0.5f}'.format(history_df['val_loss'].min(), final_lr))
# %% check
assert len(history_df) >= 3 and history.epoch[-1] == 4
assert abs(float(final_lr) - .02 * np.exp(-.3)) < 1e-5, 'the schedule changed'
