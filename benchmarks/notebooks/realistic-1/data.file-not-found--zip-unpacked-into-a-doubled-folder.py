# cause: data.file-not-found
# mentions: seg_train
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
# stands in for the unzipped download
from PIL import Image
_r = np.random.default_rng(2)
for _s, _n in [('seg_train', 10), ('seg_test', 4)]:
    for _k, _c in enumerate(['desert', 'forest', 'sea']):
        os.makedirs(f'data/scenes/scenes/{_s}/{_c}')
        for _i in range(_n):
            _a = _r.integers(0, 80, (20, 20, 3)); _a[..., _k] += 160
            Image.fromarray(_a.astype('uint8')).save(f'data/scenes/scenes/{_s}/{_c}/{_i}.png')
# %%
class CFG:
    train_dir = 'data/scenes/seg_train'
    test_dir = 'data/scenes/seg_test'
    size = (16, 16)
    batch = 10
    epochs = 2
# %%
def load(folder, shuffle):
    return keras.utils.image_dataset_from_directory(folder, image_size=CFG.size, batch_size=CFG.batch, shuffle=shuffle, seed=SEED)

def cnn(n):
    m = keras.Sequential([keras.Input(CFG.size + (3,)), layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation='relu'), layers.Flatten(), layers.Dense(n)])
    m.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=['accuracy'])
    return m
# %%
train_ds = load(CFG.train_dir, True)
test_ds = load(CFG.test_dir, False)
model = cnn(len(train_ds.class_names))
history = model.fit(train_ds, epochs=CFG.epochs, verbose=0)
test_loss, test_acc = model.evaluate(test_ds, verbose=0)
# %% repair
CFG.train_dir, CFG.test_dir = 'data/scenes/scenes/seg_train', 'data/scenes/scenes/seg_test'
train_ds = load(CFG.train_dir, True)
test_ds = load(CFG.test_dir, False)
model = cnn(len(train_ds.class_names))
history = model.fit(train_ds, epochs=CFG.epochs, verbose=0)
test_loss, test_acc = model.evaluate(test_ds, verbose=0)
# %% check
assert train_ds.class_names == test_ds.class_names == ['desert', 'forest', 'sea']
assert [sum(len(y) for _, y in d) for d in (train_ds, test_ds)] == [30, 12]
assert len(history.history['loss']) == 2 and np.isfinite(test_loss)
