# cause: model.input-shape
# mentions: 3
# %%
# stands in for the attached data set
import os
import numpy as np
from PIL import Image
_g = np.random.default_rng(9)
for _s, _n in [('train', 16), ('test', 6)]:
    for _k, _c in enumerate(['crack', 'sound']):
        os.makedirs(f'welds/{_s}/{_c}')
        for _i in range(_n):
            Image.fromarray((_g.integers(0, 120, (30, 30)) + 100 * _k).astype('uint8')).save(f'welds/{_s}/{_c}/{_i}.png')
# %%
import tensorflow as tf
from tensorflow.keras.preprocessing.image import ImageDataGenerator
from tensorflow.keras.layers import Conv2D, MaxPooling2D, Flatten, Dense
img_size = 24
batch_size = 8
# %%
for folder in sorted(os.listdir('welds/train')):
    print(len(os.listdir('welds/train/' + folder)), folder, 'radiographs')
Image.open('welds/train/crack/0.png').mode
# %%
datagen_train = ImageDataGenerator(rescale=1 / 255, horizontal_flip=True)
train_set = datagen_train.flow_from_directory('welds/train', target_size=(img_size, img_size), color_mode='grayscale',
                                              batch_size=batch_size, class_mode='binary')
# %%
datagen_test = ImageDataGenerator(rescale=1 / 255)
test_set = datagen_test.flow_from_directory('welds/test', target_size=(img_size, img_size),
                                            batch_size=batch_size, class_mode='binary', shuffle=False)
# %%
classifier = tf.keras.Sequential()
classifier.add(Conv2D(4, (3, 3), activation='relu', input_shape=(img_size, img_size, 1)))
classifier.add(MaxPooling2D(pool_size=(2, 2)))
classifier.add(Flatten())
classifier.add(Dense(1, activation='sigmoid'))
classifier.compile(optimizer='adam', loss='binary_crossentropy', metrics=['accuracy'])
# %%
history = classifier.fit(train_set, epochs=2, verbose=0)
_w = classifier.get_weights()[0].copy()
_x = np.stack([tf.keras.utils.img_to_array(tf.keras.utils.load_img(_p, color_mode='grayscale', target_size=(24, 24))) for _p in test_set.filepaths])
_want = np.asarray(classifier(_x / 255)).ravel()
# %%
test_loss, test_acc = classifier.evaluate(test_set, verbose=0)
scores = classifier.predict(test_set, verbose=0).ravel()
print(f'test accuracy {test_acc:.2%}')
# %% repair
datagen_test = ImageDataGenerator(rescale=1 / 255)
test_set = datagen_test.flow_from_directory('welds/test', target_size=(img_size, img_size), color_mode='grayscale',
                                            batch_size=batch_size, class_mode='binary', shuffle=False)
test_loss, test_acc = classifier.evaluate(test_set, verbose=0)
scores = classifier.predict(test_set, verbose=0).ravel()
print(f'test accuracy {test_acc:.2%}')
# %% check
assert np.array_equal(_w, classifier.get_weights()[0]), 'trained weights lost'
assert np.allclose(scores, _want, atol=1e-3) and np.isfinite(test_loss)
