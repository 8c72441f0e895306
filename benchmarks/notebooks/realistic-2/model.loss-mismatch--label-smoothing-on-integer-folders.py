# cause: model.loss-mismatch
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
    img_size = (16, 16)
    batch_size = 8
    label_smoothing = 0.2
    epochs = 2
# %%
train_ds = keras.utils.image_dataset_from_directory('leaves/train', image_size=CFG.img_size, batch_size=CFG.batch_size, seed=SEED)
valid_ds = keras.utils.image_dataset_from_directory('leaves/valid', image_size=CFG.img_size, batch_size=CFG.batch_size, shuffle=False)
class_names = train_ds.class_names
train_ds = train_ds.cache().prefetch(tf.data.AUTOTUNE)
_xv = np.concatenate([x for x, _ in valid_ds])
# %%
model = keras.Sequential([layers.Input((*CFG.img_size, 3)), layers.Rescaling(1 / 255), layers.Conv2D(6, 3, activation='relu'),
                          layers.GlobalAveragePooling2D(), layers.Dense(len(class_names), activation='softmax')])
model.compile(optimizer=keras.optimizers.Adam(0.05),
              loss=keras.losses.CategoricalCrossentropy(label_smoothing=CFG.label_smoothing),
              metrics=[keras.metrics.CategoricalAccuracy(name='acc')])
# %%
history = model.fit(train_ds, validation_data=valid_ds, epochs=CFG.epochs, verbose=0)
print('best val acc', max(history.history['val_acc']))
# %% repair
one_hot = lambda x, y: (x, tf.one_hot(y, len(class_names)))
train_ds, valid_ds = train_ds.map(one_hot), valid_ds.map(one_hot)
model = keras.Sequential([layers.Input((*CFG.img_size, 3)), layers.Rescaling(1 / 255), layers.Conv2D(6, 3, activation='relu'),
                          layers.GlobalAveragePooling2D(), layers.Dense(len(class_names), activation='softmax')])
model.compile(optimizer=keras.optimizers.Adam(0.05),
              loss=keras.losses.CategoricalCrossentropy(label_smoothing=CFG.label_smoothing),
              metrics=[keras.metrics.CategoricalAccuracy(name='acc')])
history = model.fit(train_ds, validation_data=valid_ds, epochs=CFG.epochs, verbose=0)
print('best val acc', max(history.history['val_acc']))
# %% check
_y = np.repeat(np.arange(4), 4); _p = model(_xv).numpy()
assert len(history.history['val_acc']) == 2 and abs(history.history['val_acc'][-1] - (_p.argmax(1) == _y).mean()) < 1e-5
assert abs(history.history['val_loss'][-1] - np.mean(keras.losses.categorical_crossentropy(np.eye(4)[_y], _p, label_smoothing=.2))) < 1e-3, 'label smoothing was lost'
