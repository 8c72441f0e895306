# cause: model.nan
# mentions: Utilities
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
pd.read_csv('housing/train.csv').assign(Utilities=1).to_csv('housing/train.csv', index=False)
# %%
import keras
from keras import layers
from sklearn.metrics import mean_absolute_error
keras.utils.set_random_seed(0)
# %%
sales = pd.read_csv('housing/train.csv', index_col=0)
targets = sales.pop('SalePrice') / 1e5
train_data, test_data = sales.iloc[:160], sales.iloc[160:]
train_targets, test_targets = targets.iloc[:160], targets.iloc[160:]
train_data.head()
# %%
# feature-wise normalisation, with the training statistics only
mean = train_data.mean(axis=0)
std = train_data.std(axis=0)
train_data = (train_data - mean) / std
test_data = (test_data - mean) / std
# %%
def build_model(width):
    model = keras.Sequential([
        layers.Dense(width, activation='tanh'),
        layers.Dense(1),
    ])
    model.compile(optimizer=keras.optimizers.RMSprop(0.03), loss='mse')
    return model
# %%
all_scores = {}
for width in (4, 12):
    model = build_model(width)
    model.fit(train_data.values, train_targets.values, epochs=6, batch_size=16, verbose=0)
    all_scores[width] = mean_absolute_error(test_targets, model.predict(test_data.values, verbose=0))
print(all_scores)
# %% repair
sales = pd.read_csv('housing/train.csv', index_col=0)
targets = sales.pop('SalePrice') / 1e5
train_data, test_data = sales.iloc[:160], sales.iloc[160:]
train_targets, test_targets = targets.iloc[:160], targets.iloc[160:]
train_data.head()
# feature-wise normalisation, with the training statistics only
mean = train_data.mean(axis=0)
std = train_data.std(axis=0).replace(0, 1)
train_data = (train_data - mean) / std
test_data = (test_data - mean) / std
all_scores = {}
for width in (4, 12):
    model = build_model(width)
    model.fit(train_data.values, train_targets.values, epochs=6, batch_size=16, verbose=0)
    all_scores[width] = mean_absolute_error(test_targets, model.predict(test_data.values, verbose=0))
print(all_scores)
# %% check
assert list(all_scores) == [4, 12] and max(all_scores.values()) < .4
assert len(train_data) == 160 and len(test_data) == 40 and train_data.shape[1] >= 5
