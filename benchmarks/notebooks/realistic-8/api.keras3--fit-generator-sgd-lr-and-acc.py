# cause: api.keras3, api.misuse
# mentions: learning_rate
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
from tensorflow.keras.preprocessing.image import ImageDataGenerator
from tensorflow.keras.optimizers import SGD
train_set = ImageDataGenerator(rescale=1./255, horizontal_flip=True).flow_from_directory('leaves/train', target_size=(16, 16), batch_size=8)
test_set = ImageDataGenerator(rescale=1./255).flow_from_directory('leaves/test', target_size=(16, 16), batch_size=4)
# %%
cnn = keras.Sequential([layers.Conv2D(4, (3, 3), activation='relu', input_shape=(16, 16, 3)), layers.MaxPool2D(), layers.Flatten(), layers.Dense(3, activation='softmax')])
# %%
cnn.compile(optimizer=SGD(lr=0.03, momentum=0.9, nesterov=True), loss='categorical_crossentropy', metrics=['accuracy'])
r = cnn.fit_generator(train_set, validation_data=test_set, epochs=3, workers=4, verbose=0)
best_val = max(r.history['val_acc'])
print('best validation accuracy', best_val)
# %% repair
cnn.compile(optimizer=SGD(learning_rate=0.03, momentum=0.9, nesterov=True), loss='categorical_crossentropy', metrics=['accuracy'])
r = cnn.fit(train_set, validation_data=test_set, epochs=3, verbose=0)
best_val = max(r.history['val_accuracy'])
print('best validation accuracy', best_val)
# %% check
assert np.isclose(float(cnn.optimizer.learning_rate), .03) and cnn.optimizer.momentum == .9 and cnn.optimizer.nesterov
assert len(r.history['loss']) == 3 and best_val == max(r.history.get('val_accuracy') or r.history['val_acc'])
