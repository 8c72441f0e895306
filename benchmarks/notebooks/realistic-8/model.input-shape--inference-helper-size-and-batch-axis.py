# cause: model.input-shape
# mentions: 16
# %%
import os, glob, math, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split
keras.utils.set_random_seed(42)
print(tf.__version__)
# %%
# stands in for the downloaded data set
from PIL import Image
_r = np.random.default_rng(5)
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    for _s, _n in [('train', 16), ('test', 4)]:
        os.makedirs(f'leaves/{_s}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 70, (20, 20, 3)); _a[..., _k] += 60 + 60 * _k
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_s}/{_c}/{_c}_{_i:02d}.png')
# %%
IMG_SIZE = 16
train_ds = keras.utils.image_dataset_from_directory('leaves/train', image_size=(IMG_SIZE, IMG_SIZE), batch_size=8)
class_names = train_ds.class_names
model = keras.Sequential([keras.Input((IMG_SIZE, IMG_SIZE, 3)), layers.Rescaling(1 / 255), layers.AveragePooling2D(4), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile(keras.optimizers.Adam(.05), 'sparse_categorical_crossentropy')
model.fit(train_ds, epochs=5, verbose=0)
_w = model.get_weights()[0].copy()
# %%
def classify(path):
    img = keras.utils.load_img(path, target_size=(24, 24))
    arr = keras.utils.img_to_array(img)
    return class_names[int(np.argmax(model.predict(arr, verbose=0)))]
# %%
photos = sorted(glob.glob('leaves/test/*/*_00.png'))
answers = [classify(p) for p in photos]
# %% repair
def classify(path):
    img = keras.utils.load_img(path, target_size=(IMG_SIZE, IMG_SIZE))
    arr = keras.utils.img_to_array(img)
    return class_names[int(np.argmax(model.predict(arr[None], verbose=0)))]
photos = sorted(glob.glob('leaves/test/*/*_00.png'))
answers = [classify(p) for p in photos]
# %% check
assert answers == ['blight', 'healthy', 'rust'] and np.array_equal(model.get_weights()[0], _w)
