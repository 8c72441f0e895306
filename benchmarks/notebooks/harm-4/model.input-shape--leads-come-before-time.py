# cause: model.input-shape
# %%
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

tf.keras.utils.set_random_seed(17)
N_LEADS, N_TICKS = 3, 24


def recordings(n, seed):
    """Returns (n, leads, ticks), as the recorder stores them, and which lead has come loose."""
    loose = np.arange(n) % N_LEADS
    signal = np.random.default_rng(seed).normal(0, 0.2, (n, N_LEADS, N_TICKS))
    signal[np.arange(n), loose] += 2
    return signal.astype("float32"), loose


ecg, loose_lead = recordings(120, seed=0)
ecg_ward, _ward_truth = recordings(30, seed=1)
# %%
model = tf.keras.Sequential([
    tf.keras.Input((N_TICKS, N_LEADS)),
    layers.Conv1D(6, 1),
    layers.GlobalAveragePooling1D(),
    layers.Dense(N_LEADS, activation="softmax"),
])
model.compile(tf.keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
# %%
model.fit(ecg, loose_lead, epochs=10, verbose=0)
alarms = model.predict(ecg_ward, verbose=0).argmax(-1)
# %% repair
ecg, ecg_ward = ecg.transpose(0, 2, 1), ecg_ward.transpose(0, 2, 1)
model = tf.keras.models.clone_model(model)
model.compile(tf.keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
model.fit(ecg, loose_lead, epochs=10, verbose=0)
alarms = model.predict(ecg_ward, verbose=0).argmax(-1)
# %% check
assert (alarms == _ward_truth).mean() > 0.95, f"leads and ticks were mixed: accuracy {(alarms == _ward_truth).mean()}"
