# cause: api.keras3
# %%
import os, gc, re, json, math, glob, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print('TensorFlow', tf.__version__)
# %%
SEED = 2024
def set_seed(seed):
    os.environ['PYTHONHASHSEED'] = str(seed)
    keras.utils.set_random_seed(seed)
set_seed(SEED)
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
class CFG:
    size = 16
    batch_size = 8
    lr = 2e-3
    epochs = 2
# %%
load = lambda split: keras.utils.image_dataset_from_directory(f'leaves/{split}', image_size=(20, 20), batch_size=CFG.batch_size, seed=SEED)
ds_train, ds_valid = load('train'), load('valid')
n_classes = len(ds_train.class_names)
# %%
def make_model():
    resize_and_rescale = tf.keras.Sequential([
        layers.experimental.preprocessing.Resizing(CFG.size, CFG.size),
        layers.experimental.preprocessing.Rescaling(1.0 / 255),
    ])
    model = keras.Sequential([
        layers.Input((20, 20, 3)),
        resize_and_rescale,
        tf.keras.layers.experimental.preprocessing.RandomFlip('horizontal'),
        layers.Conv2D(4, 3, activation='relu'),
        layers.GlobalAveragePooling2D(),
        layers.Dense(n_classes, activation='softmax'),
    ])
    model.compile(optimizer=tf.keras.optimizers.legacy.RMSprop(learning_rate=CFG.lr, rho=0.8),
                  loss='sparse_categorical_crossentropy', metrics=['accuracy'])
    return model
# %%
model = make_model()
history = model.fit(ds_train, validation_data=ds_valid, epochs=CFG.epochs, verbose=0)
# %% repair
def make_model():
    resize_and_rescale = tf.keras.Sequential([
        layers.Resizing(CFG.size, CFG.size),
        layers.Rescaling(1.0 / 255),
    ])
    model = keras.Sequential([
        layers.Input((20, 20, 3)),
        resize_and_rescale,
        tf.keras.layers.RandomFlip('horizontal'),
        layers.Conv2D(4, 3, activation='relu'),
        layers.GlobalAveragePooling2D(),
        layers.Dense(n_classes, activation='softmax'),
    ])
    model.compile(optimizer=tf.keras.optimizers.RMSprop(learning_rate=CFG.lr, rho=0.8),
                  loss='sparse_categorical_crossentropy', metrics=['accuracy'])
    return model
model = make_model()
history = model.fit(ds_train, validation_data=ds_valid, epochs=CFG.epochs, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert {'Resizing', 'Rescaling', 'RandomFlip'} <= {type(l).__name__ for l in model._flatten_layers()}
assert type(model.optimizer).__name__ == 'RMSprop' and model.optimizer.rho == .8 and abs(float(model.optimizer.learning_rate) - 2e-3) < 1e-7
