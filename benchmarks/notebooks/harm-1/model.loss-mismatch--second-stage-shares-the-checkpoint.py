# cause: model.loss-mismatch
# %%
import numpy as np
import keras

coin = np.arange(60) % 3
weights_and_sizes = np.eye(3, dtype="float32")[coin]
onehot = keras.utils.to_categorical(coin)
val = (weights_and_sizes[:15], onehot[:15])
crowd_x, crowd_votes = weights_and_sizes[15:], np.random.default_rng(16).integers(0, 3, 45)
# %%
sorter = keras.Sequential([keras.Input((3,)), keras.layers.Dense(3, activation="softmax")])
sorter.compile(keras.optimizers.Adam(0.3), "categorical_crossentropy")
keep_best = keras.callbacks.ModelCheckpoint("sorter.keras", monitor="val_loss", save_best_only=True)
# %%
stage1 = sorter.fit(weights_and_sizes[15:], onehot[15:], validation_data=val, epochs=6, callbacks=[keep_best], verbose=0)
# %%
# carry on with the noisier labels, in case they help
stage2 = sorter.fit(crowd_x, crowd_votes, validation_data=val, epochs=4, batch_size=5, callbacks=[keep_best], verbose=0)
# %% repair
stage2 = sorter.fit(crowd_x, keras.utils.to_categorical(crowd_votes, 3), validation_data=val, epochs=4, batch_size=5, callbacks=[keep_best], verbose=0)
# %% check
_p = keras.saving.load_model("sorter.keras").predict(weights_and_sizes[:15], verbose=0)
_loss = -np.log(_p[np.arange(15), coin[:15]]).mean()
assert _loss <= min(stage1.history["val_loss"]) + 1e-4, f"the best checkpoint was replaced by one with loss {_loss:.2f}"
assert len(stage2.history["val_loss"]) == 4
assert stage1.model is sorter or int(sorter.optimizer.iterations.numpy()) >= 12 + 36, "the first stage was thrown away"
