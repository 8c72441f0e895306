# cause: model.label-out-of-range
# %%
import numpy as np
import pandas as pd
import tensorflow as tf

calls = pd.DataFrame(np.tile(np.eye(3), (40, 1)), columns=["invoice", "router", "upgrade"])
calls["team"] = ["billing", "support", "sales"] * 40
calls.loc[calls.index % 5 > 1, "team"] = None  # most calls are still waiting for review
# %%
codes, teams = pd.factorize(calls["team"])
words = calls[["invoice", "router", "upgrade"]].values
# %%
router = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(len(teams), activation="softmax")])
router.compile(tf.keras.optimizers.Adam(0.2), "sparse_categorical_crossentropy")
router.fit(words, codes, epochs=10, batch_size=16, verbose=0)
# %% repair
reviewed = codes >= 0
router.fit(words[reviewed], codes[reviewed], epochs=10, batch_size=16, verbose=0)
# %% check
_p = router.predict(np.eye(3), verbose=0)
assert _p.shape == (3, 3), "'not reviewed' became a team"
assert [teams[k] for k in _p.argmax(1)] == ["billing", "support", "sales"] and _p.max(1).min() > 0.8, "unreviewed calls were given a team"
