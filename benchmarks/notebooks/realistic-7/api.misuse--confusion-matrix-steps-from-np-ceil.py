# cause: api.misuse, api.keras3
# mentions: steps
# %%
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import os, glob, warnings
warnings.filterwarnings('ignore')
import tensorflow as tf
from tensorflow.keras.models import Sequential, Model, load_model
from tensorflow.keras.layers import *
from tensorflow.keras.optimizers import Adam, SGD, RMSprop
from sklearn.model_selection import train_test_split
tf.keras.utils.set_random_seed(7)
# %%
# stands in for the downloaded photos
from PIL import Image
_r = np.random.default_rng(1)
for _k, _c in enumerate(['parasitized', 'uninfected']):
    os.makedirs(f'cells/{_c}', exist_ok=True)
    for _i in range(11):
        _a = _r.integers(0, 80, (24, 24, 3)); _a[..., _k] += 160
        Image.fromarray(_a.astype('uint8')).save(f'cells/{_c}/{_c}_{_i:02d}.jpg')
# %%
from tensorflow.keras.preprocessing.image import ImageDataGenerator
batch_size = 8
gen = ImageDataGenerator(rescale=1 / 255., validation_split=0.5)
train_set = gen.flow_from_directory('cells', target_size=(16, 16), batch_size=batch_size, class_mode='binary', subset='training')
test_set = gen.flow_from_directory('cells', target_size=(16, 16), batch_size=batch_size, class_mode='binary', subset='validation', shuffle=False)
# %%
classifier = Sequential([Input((16, 16, 3)), Conv2D(4, 3, activation='relu'), MaxPooling2D(), Flatten(), Dense(1, activation='sigmoid')])
classifier.compile(Adam(0.01), 'binary_crossentropy', metrics=['accuracy'])
classifier.fit(train_set, epochs=3, verbose=0)
# %%
from sklearn.metrics import confusion_matrix
test_steps = np.ceil(test_set.samples / batch_size)
test_set.reset()
probs = classifier.predict(test_set, steps=test_steps, verbose=0)
cm = confusion_matrix(test_set.classes, (probs.ravel() > 0.5).astype(int))
print(cm)
# %% repair
from sklearn.metrics import confusion_matrix
test_steps = int(np.ceil(test_set.samples / batch_size))
test_set.reset()
probs = classifier.predict(test_set, steps=test_steps, verbose=0)
cm = confusion_matrix(test_set.classes, (probs.ravel() > 0.5).astype(int))
print(cm)
# %% check
assert cm.sum() == 10 and np.allclose(probs, np.concatenate([classifier(test_set[i][0]) for i in range(2)]), atol=1e-4)
