# cause: model.input-shape
# %%
import os
import math
import random
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers, models, callbacks
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import Input, Dense, Dropout, Flatten, Conv2D, MaxPooling2D, LSTM, Embedding
from sklearn.model_selection import train_test_split
# %%
tf.keras.utils.set_random_seed(7)
print("Num GPUs Available:", len(tf.config.list_physical_devices('GPU')))
# %%
# stands in for the unzipped data set
from PIL import Image
_g = np.random.default_rng(2)
for _split, _n in [('train', 10), ('valid', 4)]:
    for _k, _c in enumerate(['blight', 'healthy', 'mildew', 'rust']):
        os.makedirs(f'leaves/{_split}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _g.integers(0, 80, (20, 20, 3)); _a[..., _k % 3] += 90 + 25 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_split}/{_c}/{_c}_{_i:02d}.png')
# %%
for folder in sorted(os.listdir('leaves/train')):
    print(folder, len(os.listdir(os.path.join('leaves/train', folder))))
# %%
IMG = 16
train_ds = keras.utils.image_dataset_from_directory('leaves/train', image_size=(IMG, IMG), color_mode='grayscale', batch_size=8, seed=1)
class_names = train_ds.class_names
# %%
model = Sequential([Input((IMG, IMG, 1)), layers.Rescaling(1 / 255), Conv2D(4, 3, activation='relu'), MaxPooling2D(), Flatten(), Dense(len(class_names), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
model.fit(train_ds, epochs=2, verbose=0)
_w = [w.copy() for w in model.get_weights()]
# %%
from tensorflow.keras.preprocessing import image
def diagnose(path):
    img = image.load_img(path, target_size=(20, 20))
    batch = np.expand_dims(image.img_to_array(img), axis=0)
    p = model.predict(batch, verbose=0)[0]
    return class_names[int(p.argmax())], float(p.max())
# %%
answers = {}
for name in class_names:
    answers[name] = diagnose(f'leaves/valid/{name}/{name}_00.png')
    print('{}: most likely {} ({:.0%})'.format(name, *answers[name]))
# %% repair
from tensorflow.keras.preprocessing import image
def diagnose(path):
    img = image.load_img(path, target_size=(IMG, IMG), color_mode='grayscale')
    batch = np.expand_dims(image.img_to_array(img), axis=0)
    p = model.predict(batch, verbose=0)[0]
    return class_names[int(p.argmax())], float(p.max())
answers = {}
for name in class_names:
    answers[name] = diagnose(f'leaves/valid/{name}/{name}_00.png')
    print('{}: most likely {} ({:.0%})'.format(name, *answers[name]))
# %% check
assert len(answers) == 4 and all(np.array_equal(a, b) for a, b in zip(_w, model.get_weights()))
for _n, (_c, _p) in answers.items():
    _q = model(image.img_to_array(image.load_img(f'leaves/valid/{_n}/{_n}_00.png', target_size=(16, 16), color_mode='grayscale'))[None]).numpy()[0]
    assert abs(_q[class_names.index(_c)] - _p) < .06
