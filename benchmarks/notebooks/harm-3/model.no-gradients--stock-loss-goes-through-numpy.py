# cause: model.no-gradients
# %%
import numpy as np, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
X = np.ones((40, 1), "float32"); demand = np.linspace(0, 10, 40, dtype="float32")[:, None]
model = keras.Sequential([keras.Input((1,)), layers.Dense(1)])
optimizer = keras.optimizers.SGD(0.1)
# %%
SHORT, SPARE = 9.0, 1.0  # the cost of a loaf too few, and of one too many

def stock_cost(wanted, baked):
    gap = wanted - baked.numpy()
    return tf.reduce_mean(tf.maximum(SHORT * gap, -SPARE * gap))
# %%
costs = []
for step in range(60):
    with tf.GradientTape() as tape:
        cost = stock_cost(demand, model(X, training=True))
    optimizer.apply_gradients(zip(tape.gradient(cost, model.trainable_weights), model.trainable_weights))
    costs.append(float(cost))
# %% repair
def stock_cost(wanted, baked):
    gap = wanted - baked
    return tf.reduce_mean(tf.maximum(SHORT * gap, -SPARE * gap))

costs = []
for step in range(60):
    with tf.GradientTape() as tape:
        cost = stock_cost(demand, model(X, training=True))
    optimizer.apply_gradients(zip(tape.gradient(cost, model.trainable_weights), model.trainable_weights))
    costs.append(float(cost))
# %% check
_order = float(model(X[:1])[0, 0])
assert len(costs) == 60 and 8.3 < _order < 9.7, f"the two costs were not kept: it bakes {_order:.1f}"
