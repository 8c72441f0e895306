# cause: api.misuse, api.keras3
# %%
import numpy as np, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
scans = rng.normal(size=(48, 6, 6, 1)).astype("float32"); masks = (scans > 0).astype("float32")
# %%
def dice_coef(y_true, y_pred):
    return 2 * keras.ops.sum(y_true * y_pred) / (keras.ops.sum(y_true) + keras.ops.sum(y_pred))

model = keras.Sequential([keras.Input((6, 6, 1)), layers.Conv2D(1, 1, activation="sigmoid", kernel_initializer="zeros")])
model.compile(keras.optimizers.Adam(0.2), "binary_crossentropy", metrics=[dice_coef])
stopper = keras.callbacks.EarlyStopping(monitor="val_dice_coef", patience=2, restore_best_weights=True)
# %%
history = model.fit(scans[:32], masks[:32], validation_data=(scans[32:], masks[32:]), batch_size=16, epochs=12,
                    callbacks=[stopper], verbose=0)
# %% repair
stopper = keras.callbacks.EarlyStopping(monitor="val_dice_coef", mode="max", patience=2, restore_best_weights=True)
history = model.fit(scans[:32], masks[:32], validation_data=(scans[32:], masks[32:]), batch_size=16, epochs=12,
                    initial_epoch=1, callbacks=[stopper], verbose=0)
# %% check
_dice = float(dice_coef(masks[32:], model.predict(scans[32:], verbose=0)))
assert _dice > 0.8 and _dice >= max(history.history["val_dice_coef"]) - 0.01, f"the worst epoch was restored: dice {_dice:.2f}"
assert stopper.monitor == "val_dice_coef" and stopper.restore_best_weights
