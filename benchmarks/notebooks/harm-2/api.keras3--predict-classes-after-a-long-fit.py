# cause: api.keras3, api.misuse
# %%
import numpy as np
from tensorflow import keras

keras.utils.set_random_seed(3)
species = np.arange(90) % 3
calls = (np.eye(3)[species] + np.random.normal(0, 0.05, (90, 3))).astype("float32")
last_night = np.eye(3, dtype="float32")[[2, 0, 1, 1]]
# %%
def identify(recordings):
    clf = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, activation="softmax")])
    clf.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
    clf.fit(calls, species, epochs=12, verbose=0, callbacks=[keras.callbacks.CSVLogger("bats.csv", append=True)])
    return clf.predict_classes(recordings)
# %%
heard = identify(last_night)
# %% repair
import sys, traceback
clf = next(f.f_locals["clf"] for f, _ in traceback.walk_tb(sys.last_traceback) if f.f_code.co_name == "identify")
heard = clf.predict(last_night, verbose=0).argmax(axis=1)
# %% check
assert np.ravel(heard).tolist() == [2, 0, 1, 1], heard
_logged = [line for line in open("bats.csv") if line[0].isdigit()]
assert len(_logged) == 12, f"{len(_logged)} epochs are logged: the finished training ran again"
