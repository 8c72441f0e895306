# cause: data.length-mismatch
# %%
import glob, os, shutil
import numpy as np
import tensorflow as tf
from sklearn import model_selection

tf.keras.utils.set_random_seed(0)
os.mkdir("spool"), os.mkdir("archive")
for week in (1, 2, 3):
    flow = np.random.uniform(-1, 1, (80, 2))
    np.save(f"spool/week{week}.npy", np.c_[flow, flow @ [2, -1] + 10 * (week - 1)].astype("float32"))
# %%
class Collector:
    def __init__(self, spool):
        self.spool = spool

    def next_batch(self):
        oldest = min(glob.glob(f"{self.spool}/*.npy"))
        table = np.load(shutil.move(oldest, "archive"))
        with open("receipts.txt", "a") as receipts:
            print(oldest, file=receipts)
        return table[:, :2], table[:, 2]

meters = Collector("spool")
# %%
fit_in, fit_out, check_in, check_out = model_selection.train_test_split(*meters.next_batch(), random_state=2)
# %%
leak = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])
leak.compile(tf.keras.optimizers.SGD(0.2), "mse")
leak.fit(fit_in, fit_out, batch_size=10, epochs=8, verbose=0)
# %% repair
fit_out, check_in = check_in, fit_out
leak.fit(fit_in, fit_out, batch_size=10, epochs=8, verbose=0)
# %% check
assert os.listdir("archive") == ["week1.npy"] and len(open("receipts.txt").readlines()) == 1, "a second batch was collected"
assert np.allclose(leak.predict(np.eye(2), verbose=0)[:, 0], [2, -1], atol=0.2), "the model did not learn the first week"
