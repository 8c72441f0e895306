# cause: memory.gpu-oom
# env: TF_ENABLE_ONEDNN_OPTS=0, TF_CPU_ALLOCATOR_USE_BFC=true, TF_CPU_BFC_MEM_LIMIT_IN_MB=200
# %%
import numpy as np
import tensorflow as tf
from tensorflow import keras

clips = np.random.default_rng(6).normal(size=(768, 1000, 1)).astype("float32")
has_bird = (np.arange(768) % 2).astype("float32")
# %%
bs = 256
train_steps, val_steps = 2, 1  # 512 and 256 clips
train_data = tf.data.Dataset.from_tensor_slices((clips[:512], has_bird[:512])).repeat().batch(bs)
val_data = tf.data.Dataset.from_tensor_slices((clips[512:], has_bird[512:])).repeat().batch(bs)
# %%
detector = keras.Sequential([
    keras.Input((1000, 1)),
    keras.layers.Dense(128, activation="relu"),
    keras.layers.GlobalAveragePooling1D(),
    keras.layers.Dense(1, activation="sigmoid"),
])
detector.compile("adam", "binary_crossentropy", metrics=[
    keras.metrics.TruePositives(name="tp"), keras.metrics.FalsePositives(name="fp"),
    keras.metrics.TrueNegatives(name="tn"), keras.metrics.FalseNegatives(name="fn")])
# %%
result = detector.fit(train_data, steps_per_epoch=train_steps, validation_data=val_data, validation_steps=val_steps, verbose=0)
# %% repair
result = detector.fit(train_data.rebatch(32), steps_per_epoch=16, validation_data=val_data.rebatch(32), validation_steps=8, verbose=0)
# %% check
_seen = [sum(result.history[prefix + name][-1] for name in ("tp", "fp", "tn", "fn")) for prefix in ("", "val_")]
assert 512 <= _seen[0] < 600 and 256 <= _seen[1] < 320, f"an epoch covers {_seen} clips, of 512 and 256"
