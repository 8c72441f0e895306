# cause: data.python-callback
# mentions: IndexError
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
import math
import tensorflow as tf
from tensorflow.keras import layers, utils
params = {'dim': (16, 16), 'batch_size': 6, 'n_classes': 3}
# %%
table = pd.read_csv('leaf_labels.csv')
class_id = {c: i for i, c in enumerate(sorted(table.disease.unique()))}
labels = dict(zip(table.file, table.disease.map(class_id)))
partition = {'train': table.file[:34].tolist(), 'validation': table.file[34:].tolist()}
{k: len(v) for k, v in partition.items()}
# %%
class LeafLoader(utils.Sequence):
    'Generates data for Keras'
    def __init__(self, list_IDs, labels, batch_size, dim, n_classes):
        super().__init__()
        self.list_IDs, self.labels = list_IDs, labels
        self.batch_size, self.dim, self.n_classes = batch_size, dim, n_classes

    def __len__(self):
        'Number of batches per epoch; ceil so that no image is left out'
        return math.ceil(len(self.list_IDs) / self.batch_size)

    def __getitem__(self, index):
        X, y = [], []
        for k in range(index * self.batch_size, (index + 1) * self.batch_size):
            ID = self.list_IDs[k]
            X.append(utils.img_to_array(utils.load_img('leaves/' + ID, target_size=self.dim)) / 255)
            y.append(self.labels[ID])
        return np.array(X), utils.to_categorical(y, num_classes=self.n_classes)
# %%
training_generator = LeafLoader(partition['train'], labels, **params)
validation_generator = LeafLoader(partition['validation'], labels, **params)
training_generator[0][0].shape
# %%
model = tf.keras.Sequential([layers.Input((*params['dim'], 3)), layers.Conv2D(4, 3, activation='relu'), layers.AveragePooling2D(2), layers.Flatten(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(training_generator, validation_data=validation_generator, epochs=2, verbose=0)
val_pred = model.predict(validation_generator, verbose=0).argmax(axis=1)
# %% repair
class LeafLoader(utils.Sequence):
    'Generates data for Keras'
    def __init__(self, list_IDs, labels, batch_size, dim, n_classes):
        super().__init__()
        self.list_IDs, self.labels = list_IDs, labels
        self.batch_size, self.dim, self.n_classes = batch_size, dim, n_classes

    def __len__(self):
        'Number of batches per epoch; ceil so that no image is left out'
        return math.ceil(len(self.list_IDs) / self.batch_size)

    def __getitem__(self, index):
        X, y = [], []
        for k in range(index * self.batch_size, min((index + 1) * self.batch_size, len(self.list_IDs))):
            ID = self.list_IDs[k]
            X.append(utils.img_to_array(utils.load_img('leaves/' + ID, target_size=self.dim)) / 255)
            y.append(self.labels[ID])
        return np.array(X), utils.to_categorical(y, num_classes=self.n_classes)
training_generator = LeafLoader(partition['train'], labels, **params)
validation_generator = LeafLoader(partition['validation'], labels, **params)
training_generator[0][0].shape
history = model.fit(training_generator, validation_data=validation_generator, epochs=2, verbose=0)
val_pred = model.predict(validation_generator, verbose=0).argmax(axis=1)
# %% check
assert len(history.history['val_loss']) == 2 and len(val_pred) == 8, 'each validation image needs one prediction'
assert sum(len(training_generator[_i][1]) for _i in range(len(training_generator))) == 34
