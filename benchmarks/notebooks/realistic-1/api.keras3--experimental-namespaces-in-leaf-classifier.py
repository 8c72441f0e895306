# cause: api.keras3
# mentions: experimental
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the attached data set
from PIL import Image
_r = np.random.default_rng(5)
for _split, _n in [('train', 12), ('valid', 4), ('test', 3)]:
    for _k, _c in enumerate(['blight', 'healthy', 'rust']):
        os.makedirs(f'leaves/{_split}/{_c}', exist_ok=True)
        for _i in range(_n):
            _a = _r.integers(0, 80, (24, 24, 3)); _a[..., _k] += 160
            Image.fromarray(_a.astype('uint8')).save(f'leaves/{_split}/{_c}/{_c}{_i:02d}.jpg')
# %%
IMAGE_SIZE = 16
BATCH_SIZE = 12
EPOCHS = 2
train_ds = tf.keras.preprocessing.image_dataset_from_directory('leaves/train', seed=123, image_size=(24, 24), batch_size=BATCH_SIZE)
val_ds = tf.keras.preprocessing.image_dataset_from_directory('leaves/valid', shuffle=False, image_size=(24, 24), batch_size=BATCH_SIZE)
class_names = train_ds.class_names
train_ds = train_ds.cache().prefetch(buffer_size=tf.data.experimental.AUTOTUNE)
# %%
def get_augmenter():
    return tf.keras.Sequential([
        tf.keras.layers.experimental.preprocessing.RandomFlip('horizontal_and_vertical'),
    ], name='augment')
# %%
resize_and_rescale = tf.keras.Sequential([
    layers.experimental.preprocessing.Resizing(IMAGE_SIZE, IMAGE_SIZE),
    layers.experimental.preprocessing.Rescaling(1./255),
])
model = tf.keras.Sequential([
    layers.InputLayer(input_shape=(24, 24, 3)),
    resize_and_rescale,
    get_augmenter(),
    layers.Conv2D(4, 3),
    layers.LeakyReLU(alpha=0.1),
    layers.GlobalMaxPooling2D(),
    layers.Dense(len(class_names), activation='softmax'),
])
model.compile(optimizer=tf.keras.optimizers.experimental.AdamW(learning_rate=0.02, weight_decay=0.01), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=EPOCHS, verbose=0)
# %% repair
def get_augmenter():
    return tf.keras.Sequential([
        tf.keras.layers.RandomFlip('horizontal_and_vertical'),
    ], name='augment')
resize_and_rescale = tf.keras.Sequential([
    layers.Resizing(IMAGE_SIZE, IMAGE_SIZE),
    layers.Rescaling(1./255),
])
model = tf.keras.Sequential([
    layers.InputLayer(input_shape=(24, 24, 3)),
    resize_and_rescale,
    get_augmenter(),
    layers.Conv2D(4, 3),
    layers.LeakyReLU(alpha=0.1),
    layers.GlobalMaxPooling2D(),
    layers.Dense(len(class_names), activation='softmax'),
])
model.compile(optimizer=tf.keras.optimizers.AdamW(learning_rate=0.02, weight_decay=0.01), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, epochs=EPOCHS, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
_o = np.asarray(resize_and_rescale(np.full((1, 24, 24, 3), 255., 'float32')))
assert _o.shape == (1, 16, 16, 3) and np.allclose(_o, 1, atol=1e-5)
assert model.get_layer('augment').layers[0].mode == 'horizontal_and_vertical'
assert type(model.optimizer).__name__ == 'AdamW' and abs(model.optimizer.weight_decay - .01) < 1e-9
