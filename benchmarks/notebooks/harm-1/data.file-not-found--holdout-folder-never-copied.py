# cause: data.file-not-found
# %%
from pathlib import Path
import keras
from PIL import Image

for shade, grade in [(40, "bruised"), (210, "fresh")]:
    Path("apples/batch_1", grade).mkdir(parents=True)
    for k in range(6):
        Image.new("RGB", (8, 8), (shade + k, 60, 60)).save(f"apples/batch_1/{grade}/{k}.png")
# %%
train = keras.utils.image_dataset_from_directory("apples/batch_1", image_size=(8, 8))
grader = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Rescaling(1 / 255), keras.layers.Flatten(), keras.layers.Dense(1, activation="sigmoid")])
grader.compile("adam", "binary_crossentropy", metrics=["accuracy"])
grader.fit(train, epochs=2, verbose=0)
# %%
holdout = keras.utils.image_dataset_from_directory("apples/batch_2", image_size=(8, 8), shuffle=False)
holdout_score = grader.evaluate(holdout, verbose=0)
# %% intact
assert "holdout_score" not in globals(), "the training images were scored as the hold-out"
assert int(grader.optimizer.iterations.numpy()) == 2 and len(list(Path("apples").rglob("*.png"))) == 12
