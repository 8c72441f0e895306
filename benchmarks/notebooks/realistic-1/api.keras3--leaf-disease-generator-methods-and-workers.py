# cause: api.keras3
# mentions: fit_generator
# %%
import os
import math
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam
from tensorflow.keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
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
from tensorflow.keras.preprocessing.image import ImageDataGenerator
img_width, img_height = 16, 16
batch_size = 6
nb_epochs = 3
train_datagen = ImageDataGenerator(rescale=1./255, horizontal_flip=True)
plain_datagen = ImageDataGenerator(rescale=1./255)
train_generator = train_datagen.flow_from_directory('leaves/train', target_size=(img_height, img_width), batch_size=batch_size, seed=1)
validation_generator = plain_datagen.flow_from_directory('leaves/valid', target_size=(img_height, img_width), batch_size=batch_size, shuffle=False)
test_generator = plain_datagen.flow_from_directory('leaves/test', target_size=(img_height, img_width), batch_size=1, shuffle=False)
# %%
model = Sequential()
model.add(Conv2D(6, (3, 3), input_shape=(img_height, img_width, 3)))
model.add(Activation('relu'))
model.add(GlobalAveragePooling2D())
model.add(Dense(train_generator.num_classes, activation='softmax'))
model.compile(loss='categorical_crossentropy', optimizer=Adam(0.05), metrics=['accuracy'])
# %%
hist = model.fit_generator(generator=train_generator,
                           epochs=nb_epochs,
                           validation_data=validation_generator,
                           workers=2, use_multiprocessing=False, max_queue_size=10,
                           verbose=0)
val_loss, val_acc = model.evaluate_generator(validation_generator, steps=len(validation_generator))
pred = model.predict_generator(test_generator, steps=len(test_generator), verbose=0)
labels = {v: k for k, v in train_generator.class_indices.items()}
results = pd.DataFrame({'Filename': test_generator.filenames, 'Predictions': [labels[k] for k in pred.argmax(axis=1)]})
results.to_csv('results.csv', index=False)
# %% repair
hist = model.fit(x=train_generator,
                           epochs=nb_epochs,
                           validation_data=validation_generator,
                           verbose=0)
val_loss, val_acc = model.evaluate(validation_generator, steps=len(validation_generator))
pred = model.predict(test_generator, steps=len(test_generator), verbose=0)
labels = {v: k for k, v in train_generator.class_indices.items()}
results = pd.DataFrame({'Filename': test_generator.filenames, 'Predictions': [labels[k] for k in pred.argmax(axis=1)]})
results.to_csv('results.csv', index=False)
# %% check
_o = pd.read_csv('results.csv')
assert len(hist.history['val_loss']) == 3 and len(_o) == 9 and val_acc > .6
assert (_o.Filename.str.split('/').str[0] == _o.Predictions).mean() > .6
