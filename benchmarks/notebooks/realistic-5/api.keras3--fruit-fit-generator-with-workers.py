# cause: api.keras3
# %%
import os, glob, json
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the photo folders
from PIL import Image
_r = np.random.default_rng(2)
for _k, _c in enumerate(['cherry', 'lime', 'plum']):
    os.makedirs(f'data/{_c}', exist_ok=True)
    for _i in range(16):
        _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 170
        Image.fromarray(_a.astype('uint8')).save(f'data/{_c}/{_c}_{_i:02d}.jpg')
# %%
from tensorflow.keras.preprocessing.image import ImageDataGenerator
datagen = ImageDataGenerator(rescale=1 / 255, horizontal_flip=True, validation_split=.25)
train_it = datagen.flow_from_directory('data', target_size=(16, 16), batch_size=6, subset='training')
val_it = datagen.flow_from_directory('data', target_size=(16, 16), batch_size=6, subset='validation', shuffle=False)
# %%
model = keras.Sequential([layers.Conv2D(8, 3, activation='relu', input_shape=(16, 16, 3)), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.summary()
# %%
model.compile(keras.optimizers.Adam(.03), 'categorical_crossentropy', metrics=['accuracy'])
EPOCHS = 4
# %%
history = model.fit_generator(generator=train_it, validation_data=val_it, epochs=EPOCHS,
                              workers=1, max_queue_size=10, verbose=0)
val_loss, val_acc = model.evaluate_generator(val_it, verbose=0)
names = {v: k for k, v in train_it.class_indices.items()}
guesses = [names[i] for i in model.predict_generator(val_it).argmax(1)]
# %% repair
history = model.fit(train_it, validation_data=val_it, epochs=EPOCHS,
                              verbose=0)
val_loss, val_acc = model.evaluate(val_it, verbose=0)
names = {v: k for k, v in train_it.class_indices.items()}
guesses = [names[i] for i in model.predict(val_it).argmax(1)]
# %% check
assert len(history.history['val_loss']) == 4 and val_acc > .8 and len(guesses) == 12
assert np.mean([f.startswith(g) for f, g in zip(val_it.filenames, guesses)]) > .8
