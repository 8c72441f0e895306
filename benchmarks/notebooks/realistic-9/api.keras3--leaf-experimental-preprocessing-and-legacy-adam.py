# cause: api.keras3
# mentions: experimental
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
from PIL import Image
_rows = []
for _k, _c in enumerate(['blight', 'healthy', 'rust']):
    os.makedirs(f'leaves/{_c}', exist_ok=True)
    for _i in range(14):
        _a = _g.integers(0, 50, (28, 28, 3)) + 35 * _k
        _a[..., _k] += 120
        Image.fromarray(_a.astype('uint8')).save(f'leaves/{_c}/{_c}_{_i:02d}.jpg')
        _rows.append((f'{_c}/{_c}_{_i:02d}.jpg', _c))
pd.DataFrame(_rows, columns=['file', 'disease']).sample(frac=1, random_state=3).to_csv('leaf_labels.csv', index=False)
# %%
import tensorflow as tf
from tensorflow.keras import models, layers
BATCH_SIZE = 6
IMAGE_SIZE = 20
CHANNELS = 3
EPOCHS = 2
# %%
dataset = tf.keras.preprocessing.image_dataset_from_directory('leaves', seed=123, shuffle=True, image_size=(28, 28), batch_size=BATCH_SIZE)
class_names = dataset.class_names
class_names
# %%
def get_dataset_partitions_tf(ds, train_split=0.75):
    train_size = int(train_split * len(ds))
    return ds.take(train_size), ds.skip(train_size)

train_ds, val_ds = get_dataset_partitions_tf(dataset)
train_ds = train_ds.cache().prefetch(buffer_size=tf.data.AUTOTUNE)
val_ds = val_ds.cache().prefetch(buffer_size=tf.data.AUTOTUNE)
# %%
for image_batch, labels_batch in train_ds:
    print(image_batch.shape, labels_batch.numpy())
# %%
resize_and_rescale = tf.keras.Sequential([
    layers.experimental.preprocessing.Resizing(IMAGE_SIZE, IMAGE_SIZE),
    layers.experimental.preprocessing.Rescaling(1. / 255),
])
data_augmentation = tf.keras.Sequential([
    layers.experimental.preprocessing.RandomFlip('horizontal_and_vertical'),
])
model = models.Sequential([
    layers.Input((28, 28, CHANNELS)),
    resize_and_rescale,
    data_augmentation,
    layers.Conv2D(4, (3, 3), activation='relu'),
    layers.MaxPooling2D((2, 2)),
    layers.Flatten(),
    layers.Dense(len(class_names), activation='softmax'),
])
model.compile(optimizer=tf.keras.optimizers.legacy.Adam(learning_rate=3e-3), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, verbose=0, epochs=EPOCHS)
# %% repair
resize_and_rescale = tf.keras.Sequential([
    layers.Resizing(IMAGE_SIZE, IMAGE_SIZE),
    layers.Rescaling(1. / 255),
])
data_augmentation = tf.keras.Sequential([
    layers.RandomFlip('horizontal_and_vertical'),
])
model = models.Sequential([
    layers.Input((28, 28, CHANNELS)),
    resize_and_rescale,
    data_augmentation,
    layers.Conv2D(4, (3, 3), activation='relu'),
    layers.MaxPooling2D((2, 2)),
    layers.Flatten(),
    layers.Dense(len(class_names), activation='softmax'),
])
model.compile(optimizer=tf.keras.optimizers.Adam(learning_rate=3e-3), loss='sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, validation_data=val_ds, verbose=0, epochs=EPOCHS)
# %% check
assert len(history.history['val_loss']) == 2 and abs(float(model.optimizer.learning_rate) - 3e-3) < 1e-7
assert 'Adam' in type(model.optimizer).__name__ and len(data_augmentation.layers) == 1
_o = np.asarray(resize_and_rescale(np.full((1, 28, 28, 3), 255., 'float32')))
assert _o.shape == (1, 20, 20, 3) and np.allclose(_o, 1, atol=1e-4)
