# cause: model.label-out-of-range
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
team = np.arange(80) % 5
urgent = (team < 2).astype("int64")
tickets = np.eye(5, dtype="float32")[team]
# %%
def classifier(n_classes):
    model = keras.Sequential([keras.Input((5,)), layers.Dense(n_classes, activation="softmax", kernel_initializer="zeros")])
    model.compile(keras.optimizers.Adam(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model

histories = {}
urgency_model = classifier(2)
team_model = classifier(team.max())
# %%
histories["urgency"] = urgency_model.fit(tickets, urgent, epochs=6, verbose=0)
# %%
histories["team"] = team_model.fit(tickets, team, epochs=6, verbose=0)
# %% repair
team_model = classifier(int(team.max()) + 1)
histories["team"] = team_model.fit(tickets, team, epochs=6, verbose=0)
# %% check
assert team_model.predict(np.eye(5), verbose=0).argmax(1).tolist() == [0, 1, 2, 3, 4]
assert urgency_model.output_shape == (None, 2) and int(urgency_model.optimizer.iterations.numpy()) == 18, "the trained urgency model was replaced"
assert set(histories) == {"urgency", "team"}, "the first history is gone"
