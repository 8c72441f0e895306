# cause: model.dtype
# %%
import numpy as np
import tensorflow as tf

tablets = tf.constant([[2, 0, 1], [1, 3, 0], [0, 1, 4]])
mg_per_tablet = tf.constant([[0.25], [1.5], [0.75]])
dispensed = []
# %%
dispensed.append(int(tf.reduce_sum(tablets)))
daily_mg = tf.matmul(tablets, mg_per_tablet)
# %% repair
daily_mg = tf.matmul(tf.cast(tablets, tf.float32), mg_per_tablet)
# %% check
assert np.allclose(np.ravel(daily_mg), [1.25, 4.75, 4.5]), f"the doses were rounded: {np.ravel(daily_mg)}"
assert dispensed == [12], f"the tablets were booked twice: {dispensed}"
