# cause: api.keras3, api.misuse
# mentions: .keras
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
import json
from pathlib import Path
import tensorflow as tf
tf.keras.utils.set_random_seed(3)
EXPORT_DIR = Path('artifacts')
EXPORT_DIR.mkdir(exist_ok=True)
# %%
dataset = pd.read_csv('housing/train.csv', index_col='Id')
holdout = pd.read_csv('housing/test.csv', index_col='Id').astype('float32')
dataset.isna().sum()
# %%
train_features = dataset.sample(frac=0.8, random_state=0).astype('float32')
test_features = dataset.drop(train_features.index).astype('float32')
train_labels = train_features.pop('SalePrice') / 1e5
test_labels = test_features.pop('SalePrice') / 1e5
# %%
normalizer = tf.keras.layers.Normalization(axis=-1)
normalizer.adapt(np.array(train_features))

def build_and_compile_model(norm):
    model = tf.keras.Sequential([tf.keras.Input((5,)), norm, tf.keras.layers.Dense(16, activation='relu'), tf.keras.layers.Dense(1)])
    model.compile(loss='mean_absolute_error', optimizer=tf.keras.optimizers.Adam(0.02))
    return model
# %%
dnn_model = build_and_compile_model(normalizer)
history = dnn_model.fit(train_features, train_labels, validation_split=0.2, verbose=0, epochs=4)
test_results = {'dnn_model': dnn_model.evaluate(test_features, test_labels, verbose=0)}
_want = dnn_model.predict(holdout, verbose=0).ravel() * 1e5
# %%
dnn_model.save('artifacts/dnn_model', save_format='tf')
reloaded = tf.keras.models.load_model('artifacts/dnn_model')
test_results['reloaded'] = reloaded.evaluate(test_features, test_labels, verbose=0)
prices = reloaded.predict(holdout, verbose=0).ravel() * 1e5
(EXPORT_DIR / 'scores.json').write_text(json.dumps(test_results))
# %% repair
dnn_model.save('artifacts/dnn_model.keras')
reloaded = tf.keras.models.load_model('artifacts/dnn_model.keras')
test_results['reloaded'] = reloaded.evaluate(test_features, test_labels, verbose=0)
prices = reloaded.predict(holdout, verbose=0).ravel() * 1e5
(EXPORT_DIR / 'scores.json').write_text(json.dumps(test_results))
# %% check
assert reloaded is not dnn_model and np.allclose(prices, _want, rtol=1e-4)
assert abs(test_results['reloaded'] - test_results['dnn_model']) < 1e-4 and len(os.listdir('artifacts')) >= 2
