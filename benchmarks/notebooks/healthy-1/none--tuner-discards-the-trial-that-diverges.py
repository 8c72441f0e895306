# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(128, 5)).astype('float32'); y = X @ np.arange(5, dtype='float32')
def build(lr):
    model = keras.Sequential([keras.Input((5,)), layers.Dense(8), layers.Dense(1)])
    model.compile(keras.optimizers.SGD(lr), 'mse')
    return model
# %%
trials = []
for lr in [1e-3, 1e-2, 10.]:  # the last is there to bracket the range
    model = build(lr)
    history = model.fit(X, y, validation_split=.25, epochs=4, batch_size=16, verbose=0)
    trials.append({'lr': lr, 'val_loss': history.history['val_loss'][-1], 'model': model})
best = min((t for t in trials if np.isfinite(t['val_loss'])), key=lambda t: t['val_loss'])
best_model = best['model']
print('best rate', best['lr'])
