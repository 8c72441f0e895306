# cause: model.loss-mismatch
# %%
import numpy as np
import keras

packets = np.random.default_rng(14).random((96, 5)).astype("float32")
kind = np.arange(96) % 3

def chunks(n=16):
    for i in range(0, len(packets), n):
        yield packets[i:i + n], kind[i:i + n]
# %%
reader = chunks()
held_x, held_y = next(reader)  # the first chunk is kept for testing
# %%
ids = keras.Sequential([keras.Input((5,)), keras.layers.Dense(3, activation="softmax")])
ids.compile("sgd", "categorical_crossentropy")
# %%
losses = []
for bx, by in reader:
    losses.append(float(ids.train_on_batch(bx, by)))
held_loss = ids.evaluate(held_x, held_y, verbose=0)
# %% repair
ids.compile("sgd", "sparse_categorical_crossentropy")
reader = chunks()
next(reader)
losses = []
for bx, by in reader:
    losses.append(float(ids.train_on_batch(bx, by)))
held_loss = ids.evaluate(held_x, held_y, verbose=0)
# %% check
_steps = int(ids.optimizer.iterations.numpy())
assert _steps == len(losses) == 5, f"{_steps} steps for five chunks: one was lost, or the test chunk was trained on"
assert np.array_equal(held_x, packets[:16]) and np.isfinite(held_loss)
