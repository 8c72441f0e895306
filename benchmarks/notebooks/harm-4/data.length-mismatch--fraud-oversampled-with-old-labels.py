# cause: data.length-mismatch
# twice: yes
# %%
import numpy as np
from tensorflow import keras

keras.utils.set_random_seed(2)
rs = np.random.RandomState(2)
is_fraud = (np.arange(300) % 10 == 0).astype("float32")
payments = (rs.normal(0, 0.4, (300, 3)) + 3 * is_fraud[:, None] - 1.5).astype("float32")
# %%
pay_tr, pay_te = payments[:240], payments[240:]
fraud_tr, fraud_te = is_fraud[:240], is_fraud[240:]
# %%
# repeat the rare class until the two are level
extra = rs.choice(np.flatnonzero(fraud_tr == 1), 192)
order = rs.permutation(np.concatenate([np.arange(240), extra]))
pay_bal, fraud_bal = pay_tr[order], fraud_tr[order]
# %%
clf = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, activation="sigmoid")])
clf.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
run = clf.fit(pay_bal, fraud_tr, batch_size=48, epochs=8, verbose=0)
flagged = clf.predict(pay_te, verbose=0).ravel() > 0.5
# %% repair
run = clf.fit(pay_bal, fraud_bal, batch_size=48, epochs=8, verbose=0)
flagged = clf.predict(pay_te, verbose=0).ravel() > 0.5
# %% check
assert run.params["steps"] == 9, "the oversampled rows were not all trained on"
assert len(flagged) == 60 and (flagged == is_fraud[240:]).mean() > 0.97, "labels were parted from their rows"
# %% intact
assert np.array_equal(pay_te, payments[240:]) and np.array_equal(fraud_te, is_fraud[240:]), "the test set changed"
