# cause: data.length-mismatch
# %%
import numpy as np
import keras

rs = np.random.RandomState(2)
_answers = rs.rand(90, 5)
np.save("survey_answers.npy", _answers)
# 17 respondents are absent from the outcomes, and nothing records which
np.save("survey_outcomes.npy", (_answers[np.sort(rs.choice(90, 73, replace=False)), 0] > 0.5).astype(int))
# %%
answers = np.load("survey_answers.npy")
outcomes = np.load("survey_outcomes.npy")
net = keras.Sequential([keras.Input((5,)), keras.layers.Dense(1, activation="sigmoid")])
net.compile("rmsprop", "binary_crossentropy")
# %%
net.fit(answers, outcomes, epochs=3, verbose=0)
# %% intact
assert int(net.optimizer.iterations.numpy()) == 0, "trained on rows that cannot be paired"
assert (len(answers), len(outcomes)) == (90, 73), "rows were cut or made up"
