# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
X = rng.normal(size=(64, 4)).astype('float32'); y = (X[:, 0] > 0).astype('int32')
EPOCHS = 4
def resume(until):
    import glob
    done = sorted(glob.glob('epoch-*.keras'))
    if done:
        model = keras.models.load_model(done[-1])
    else:
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1, activation='sigmoid')])
        model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy')
    model.fit(X, y, initial_epoch=len(done), epochs=until, callbacks=[keras.callbacks.ModelCheckpoint('epoch-{epoch:02d}.keras')], verbose=0)
    return model
# %%
model = resume(2)
# %%
model = resume(EPOCHS)
# %%
model = resume(EPOCHS)  # safe to run again: nothing is left to do
print(model.evaluate(X, y, verbose=0))
