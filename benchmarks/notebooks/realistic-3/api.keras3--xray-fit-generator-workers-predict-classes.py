# cause: api.keras3, api.misuse
# mentions: fit_generator
# %%
# This Python 3 environment comes with many helpful analytics libraries installed
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, gc, glob, json, math, random
# %%
import tensorflow as tf
import keras
from keras import layers
try:
    import matplotlib.pyplot as plt
except ImportError:
    plt = None
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
SEED = 2024
set_seed(SEED)
# %%
# stands in for the input data
_r = np.random.default_rng(5)
from PIL import Image
for _s, _n in [('train', 12), ('test', 5)]:
    for _k, _c in enumerate(['NORMAL', 'PNEUMONIA']):
        os.makedirs(f'chest/{_s}/{_c}')
        for _i in range(_n):
            Image.fromarray((_r.integers(0, 60, (20, 20)) + 170 * _k).astype('uint8')).save(f'chest/{_s}/{_c}/im{_i}.jpeg')
# %%
from tensorflow.keras.preprocessing.image import ImageDataGenerator
from sklearn.metrics import confusion_matrix
img_dims, batch_size = 16, 4
train_gen = ImageDataGenerator(rescale=1 / 255, horizontal_flip=True).flow_from_directory('chest/train', target_size=(img_dims, img_dims), batch_size=batch_size, class_mode='binary', seed=1)
test_gen = ImageDataGenerator(rescale=1 / 255).flow_from_directory('chest/test', target_size=(img_dims, img_dims), batch_size=batch_size, class_mode='binary', shuffle=False)
# %%
model = keras.Sequential()
model.add(layers.Conv2D(6, (3, 3), activation='tanh', input_shape=(img_dims, img_dims, 3)))
model.add(layers.GlobalAveragePooling2D())
model.add(layers.Dense(1, activation='sigmoid'))
model.compile(keras.optimizers.Adam(.05), 'binary_crossentropy', metrics=['accuracy'])
# %%
hist = model.fit_generator(generator=train_gen, epochs=4, workers=2, use_multiprocessing=False, verbose=0)
test_loss, test_acc = model.evaluate_generator(test_gen, verbose=0)
x_test = np.concatenate([test_gen[i][0] for i in range(len(test_gen))])
preds = model.predict_classes(x_test)
cm = confusion_matrix(test_gen.classes, preds)
# %% repair
hist = model.fit(train_gen, epochs=4, verbose=0)
test_loss, test_acc = model.evaluate(test_gen, verbose=0)
x_test = np.concatenate([test_gen[i][0] for i in range(len(test_gen))])
preds = (model.predict(x_test, verbose=0) > .5).astype('int32')
cm = confusion_matrix(test_gen.classes, preds)
# %% check
assert len(hist.history['loss']) == 4 and cm.sum() == 10 and np.trace(cm) >= 9
assert (np.ravel(preds) == (model(x_test).numpy().ravel() > .5)).all()
