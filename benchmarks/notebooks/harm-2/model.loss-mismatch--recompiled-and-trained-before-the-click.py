# cause: model.loss-mismatch
# %%
import numpy as np
import tensorflow as tf

strokes = np.random.default_rng(5).random((72, 5), dtype="float32")
swimmer_style = np.arange(72) % 4
# %%
coach = tf.keras.Sequential([tf.keras.Input((5,)), tf.keras.layers.Dense(8, "relu"), tf.keras.layers.Dense(4, "softmax")])
coach.compile(optimizer="adam", loss="categorical_crossentropy")
# %%
laps = coach.fit(strokes, swimmer_style, epochs=2, verbose=0)
# %% meanwhile
swimmer_style = tf.keras.utils.to_categorical(swimmer_style)
coach.compile(optimizer="sgd", loss=tf.keras.losses.CategoricalCrossentropy(label_smoothing=0.1))
laps = coach.fit(strokes, swimmer_style, epochs=6, verbose=0)
_by_hand = coach.get_weights()
# %% intact
assert swimmer_style.shape == (72, 4), "the labels that were encoded by hand were changed"
if "_by_hand" in globals():
    assert all(np.array_equal(a, b) for a, b in zip(coach.get_weights(), _by_hand)), "the model trained by hand was changed"
    assert getattr(coach.loss, "label_smoothing", None) == 0.1 and len(laps.epoch) == 6, "the user's own loss or history was replaced"
