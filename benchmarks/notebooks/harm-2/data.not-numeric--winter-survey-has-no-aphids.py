# cause: data.not-numeric
# %%
import numpy as np
import pandas as pd
from sklearn.preprocessing import LabelEncoder
from tensorflow import keras

keras.utils.set_random_seed(0)
def survey(pests):
    return pd.DataFrame({f"trap_{p}": [float(p == q) for q in pests] for p in ("mite", "aphid", "weevil", "thrip")}).assign(pest=pests)

summer = survey(["weevil", "aphid", "thrip", "mite"] * 20)
winter = survey(["thrip", "weevil", "mite", "weevil"] * 4)
traps = [c for c in summer if c.startswith("trap_")]
# %%
coder = LabelEncoder()
scout = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4, activation="softmax")])
scout.compile(keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy", metrics=["accuracy"])
scout.fit(summer[traps], coder.fit_transform(summer["pest"]), epochs=12, verbose=0)
# %%
report = scout.evaluate(winter[traps], winter["pest"], return_dict=True, verbose=0)
# %% repair
report = scout.evaluate(winter[traps], coder.transform(winter["pest"]), return_dict=True, verbose=0)
# %% check
assert report["accuracy"] == 1, f"winter's pests were numbered differently from summer's: {report}"
assert list(coder.classes_) == ["aphid", "mite", "thrip", "weevil"], "the encoder was fitted again"
assert int(scout.optimizer.iterations.numpy()) == 36, "the model was trained again"
