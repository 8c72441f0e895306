# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(120, 4)).astype('float32'); y = (X[:, 0] > 0).astype('float32')
ds = tf.data.Dataset.from_tensor_slices((X, y)).shuffle(120).repeat().batch(4)
model = keras.Sequential([keras.Input((4,)), layers.Dense(8, activation='gelu'), layers.Dense(1)])
schedule = keras.optimizers.schedules.CosineDecay(.05, 120)
model.compile(keras.optimizers.AdamW(schedule, gradient_accumulation_steps=8, use_ema=True, ema_momentum=.5), keras.losses.BinaryCrossentropy(from_logits=True))
# %%
history = model.fit(ds, steps_per_epoch=30, epochs=4, verbose=0)
print(int(model.optimizer.iterations), 'updates')
