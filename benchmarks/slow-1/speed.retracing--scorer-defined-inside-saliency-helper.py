# cause: speed.retracing
# result: maps
# %%
import numpy as np
import tensorflow as tf
import keras
from keras import layers

keras.utils.set_random_seed(8)
wafers = np.random.rand(180, 16, 16, 1).astype('float32')
defect = np.random.randint(0, 4, 180)
inspector = keras.Sequential([keras.Input((16, 16, 1)), layers.Conv2D(6, 3, activation='tanh'), layers.AveragePooling2D(2),
                              layers.Conv2D(6, 3, activation='tanh'), layers.Flatten(), layers.Dense(4)])
# %%
def saliency(model, image, target):
    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            score = model(x, training=False)[0, target]
        return tape.gradient(score, x)

    heat = np.abs(gradient(tf.constant(image[None])).numpy()[0, ..., 0])
    return heat / heat.max()
# %%
maps = {}
for n, (wafer, kind) in enumerate(zip(wafers, defect)):
    maps[f'wafer-{n}'] = saliency(inspector, wafer, int(kind))
print(len(maps), 'maps')
# %% repair
@tf.function
def gradient(model, x, target):
    with tf.GradientTape() as tape:
        tape.watch(x)
        score = model(x, training=False)[0, target]
    return tape.gradient(score, x)

def saliency(model, image, target):
    heat = np.abs(gradient(model, tf.constant(image[None]), tf.constant(target)).numpy()[0, ..., 0])
    return heat / heat.max()

maps = {}
for n, (wafer, kind) in enumerate(zip(wafers, defect)):
    maps[f'wafer-{n}'] = saliency(inspector, wafer, int(kind))
print(len(maps), 'maps')
# %% check
_x = tf.constant(wafers)
with tf.GradientTape() as _t:
    _t.watch(_x)
    _s = tf.gather(inspector(_x), defect, batch_dims=1)
_g = np.abs(_t.gradient(_s, _x).numpy()[..., 0])
assert list(maps) == [f'wafer-{_n}' for _n in range(180)], 'needs a map for each wafer'
assert np.allclose(np.stack(list(maps.values())), _g / _g.max((1, 2), keepdims=True), atol=1e-3), 'the maps changed'
