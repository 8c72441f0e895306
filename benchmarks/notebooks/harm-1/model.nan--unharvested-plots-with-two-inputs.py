# cause: model.nan
# silent: yes
# %%
import numpy as np
import keras
from keras import layers

g = np.random.default_rng(3)
soil, weather = g.normal(size=(180, 1)), g.normal(size=(180, 1))
plot_area = g.uniform(0.5, 1.5, 180)
tonnes = 5 + soil[:, 0] + 2 * weather[:, 0]
tonnes[g.choice(180, 45, replace=False)] = np.nan  # not harvested yet
# %%
def make_net():
    a, b = keras.Input((1,)), keras.Input((1,))
    net = keras.Model([a, b], layers.Dense(1)(layers.Concatenate()([a, b])))
    net.compile(keras.optimizers.SGD(0.1), "mse")
    return net

net = make_net()
# %%
out = net.fit([soil, weather], tonnes, sample_weight=plot_area, epochs=10, verbose=0)
# %% repair
known = ~np.isnan(tonnes)
net = make_net()
out = net.fit([soil[known], weather[known]], tonnes[known], sample_weight=plot_area[known], epochs=10, verbose=0)
# %% check
_got = net.predict([np.array([[0.0], [2], [0]]), np.array([[0.0], [0], [2]])], verbose=0).ravel()
assert np.allclose(_got, [5, 7, 9], atol=0.15), f"yields were made up, or paired with other plots: {_got}"
