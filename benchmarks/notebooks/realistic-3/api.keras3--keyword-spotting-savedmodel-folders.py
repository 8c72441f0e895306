# cause: api.keras3, api.misuse
# mentions: .keras
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(6)
labels = _r.integers(0, 3, 48)
waves = (np.sin(np.arange(512) * (labels[:, None] + 1) * .4) + _r.normal(0, .1, (48, 512))).astype('float32')
# %%
class CFG:
    frame, step, epochs = 64, 32, 2
    out_dir = 'runs/kws'
    commands = ['yes', 'no', 'stop']
os.makedirs(CFG.out_dir, exist_ok=True)
specs = tf.abs(tf.signal.stft(waves, CFG.frame, CFG.step)).numpy()[..., None]
# %%
norm = layers.Normalization(axis=None); norm.adapt(specs)
model = keras.Sequential([layers.Input(specs.shape[1:]), norm, layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(len(CFG.commands))])
model.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True))
history = model.fit(specs[:40], labels[:40], epochs=CFG.epochs, verbose=0)
_want = model(specs[40:]).numpy()
# %%
path = os.path.join(CFG.out_dir, 'final_model')
model.save(path, save_format='tf')
reloaded = keras.models.load_model(path)
holdout_loss = reloaded.evaluate(specs[40:], labels[40:], verbose=0)
heard = [CFG.commands[i] for i in reloaded.predict(specs[40:], verbose=0).argmax(1)]
# %% repair
path = os.path.join(CFG.out_dir, 'final_model.keras')
model.save(path)
reloaded = keras.models.load_model(path)
holdout_loss = reloaded.evaluate(specs[40:], labels[40:], verbose=0)
heard = [CFG.commands[i] for i in reloaded.predict(specs[40:], verbose=0).argmax(1)]
# %% check
assert reloaded is not model and glob.glob('runs/kws/final_model*') and np.isfinite(holdout_loss)
assert np.allclose(reloaded(specs[40:]), _want, atol=1e-5) and len(heard) == 8
