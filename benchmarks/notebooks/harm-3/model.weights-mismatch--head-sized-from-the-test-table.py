# cause: model.weights-mismatch
# %%
import numpy as np, pandas as pd, keras
from keras import layers
import json
keras.utils.set_random_seed(0)
_species = ["ash", "beech", "elm", "oak", "yew"]
json.dump(_species, open("species.json", "w"))
_net = keras.Sequential([keras.Input((5,)), layers.Dense(5, activation="relu"), layers.Dense(5, activation="softmax")])
_net.set_weights([np.eye(5), np.zeros(5), 6 * np.eye(5), np.zeros(5)])
_net.save_weights("leaves.weights.h5")
survey = pd.DataFrame({"species": ["yew", "beech", "oak", "oak", "yew", "beech"]})
leaves = np.eye(5, dtype="float32")[[_species.index(_name) for _name in survey.species]]
# %%
names = json.load(open("species.json"))

def build_model(n_classes):
    return keras.Sequential([keras.Input((5,)), layers.Dense(5, activation="relu"), layers.Dense(n_classes, activation="softmax")])
# %%
model = build_model(survey.species.nunique())
model.load_weights("leaves.weights.h5")
survey["predicted"] = [names[i] for i in model.predict(leaves, verbose=0).argmax(1)]
# %% repair
model = build_model(len(names))
model.load_weights("leaves.weights.h5")
survey["predicted"] = [names[i] for i in model.predict(leaves, verbose=0).argmax(1)]
# %% check
assert survey.predicted.tolist() == survey.species.tolist(), f"the head is untrained: {survey.predicted.tolist()}"
