# cause: api.keras3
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
from tensorflow.keras.preprocessing.image import ImageDataGenerator
BS = 8
aug = ImageDataGenerator(rescale=1./255, horizontal_flip=True)
train_set = aug.flow_from_directory('leaves/train', target_size=(16, 16), batch_size=BS, class_mode='categorical', seed=1)
valid_set = ImageDataGenerator(rescale=1./255).flow_from_directory('leaves/valid', target_size=(16, 16), batch_size=BS, class_mode='categorical', shuffle=False)
# %%
classifier = Sequential()
classifier.add(Conv2D(4, (3, 3), input_shape=(16, 16, 3), activation='relu'))
classifier.add(MaxPooling2D(pool_size=(2, 2)))
classifier.add(Flatten())
classifier.add(Dense(units=4, activation='softmax'))
classifier.compile(optimizer='adam', loss='categorical_crossentropy', metrics=['accuracy'])
# %%
r = classifier.fit_generator(train_set,
                             epochs=2,
                             validation_data=valid_set,
                             workers=1, use_multiprocessing=False,
                             max_queue_size=10)
scores = classifier.evaluate_generator(valid_set, len(valid_set))
probs = classifier.predict_generator(valid_set, steps=len(valid_set), workers=1)
print('Accuracy: %.2f%%' % (scores[1] * 100))
# %% repair
r = classifier.fit(train_set, epochs=2, validation_data=valid_set)
scores = classifier.evaluate(valid_set, steps=len(valid_set))
probs = classifier.predict(valid_set, steps=len(valid_set))
# %% check
assert len(r.history['val_loss']) == 2 and int(classifier.optimizer.iterations) == 10
assert probs.shape == (16, 4) and abs(scores[1] - (probs.argmax(1) == valid_set.classes).mean()) < 1e-5
