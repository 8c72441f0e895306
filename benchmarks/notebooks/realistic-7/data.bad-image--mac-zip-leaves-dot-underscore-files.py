# cause: data.bad-image
# mentions: ._
# %%
import os
from pathlib import Path
import numpy as np
import pandas as pd
import tensorflow as tf
import keras
from keras import layers
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
# stands in for the downloaded photos
from PIL import Image
_r = np.random.default_rng(1)
for _k, _c in enumerate(['glass', 'metal', 'paper']):
    os.makedirs(f'waste/{_c}', exist_ok=True)
    for _i in range(8):
        _a = _r.integers(0, 80, (24, 24, 3)); _a[..., _k] += 160
        Image.fromarray(_a.astype('uint8')).save(f'waste/{_c}/{_c}_{_i:02d}.jpg')
for _f in ['glass/._glass_03.jpg', 'paper/._paper_00.jpg', 'paper/._paper_05.jpg']:
    open('waste/' + _f, 'wb').write(b'\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X        ' + bytes(200))
# %%
root = Path('waste')
classes = sorted(d.name for d in root.iterdir() if d.is_dir())
files = sorted(root.rglob('*.jpg'))
df = pd.DataFrame({'file': [str(f) for f in files], 'label': [classes.index(f.parent.name) for f in files]})
df.label.value_counts()
# %%
def load_image(file, label):
    image = tf.image.decode_jpeg(tf.io.read_file(file), channels=3)
    return tf.image.resize(image, [16, 16]) / 255.0, label
train_ds = tf.data.Dataset.from_tensor_slices((df.file.values, df.label.values)).shuffle(len(df)).map(load_image).batch(6)
# %%
model = keras.Sequential([keras.Input((16, 16, 3)), layers.SeparableConv2D(6, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(classes), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(train_ds, epochs=2, verbose=0)
model.save('waste_classifier')
# %% repair
root = Path('waste')
classes = sorted(d.name for d in root.iterdir() if d.is_dir())
files = sorted(p for p in root.rglob('*.jpg') if not p.name.startswith('._'))
df = pd.DataFrame({'file': [str(f) for f in files], 'label': [classes.index(f.parent.name) for f in files]})
df.label.value_counts()
def load_image(file, label):
    image = tf.image.decode_jpeg(tf.io.read_file(file), channels=3)
    return tf.image.resize(image, [16, 16]) / 255.0, label
train_ds = tf.data.Dataset.from_tensor_slices((df.file.values, df.label.values)).shuffle(len(df)).map(load_image).batch(6)
model = keras.Sequential([keras.Input((16, 16, 3)), layers.SeparableConv2D(6, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(len(classes), activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
history = model.fit(train_ds, epochs=2, verbose=0)
model.save('waste_classifier.keras')
# %% check
_e = [(x, t) for b, l in train_ds.as_numpy_iterator() for x, t in zip(b, l)]
assert len(_e) == 24 and all(x.mean((0, 1)).argmax() == (t.argmax() if np.ndim(t) else t) for x, t in _e)
assert len(history.history['loss']) == 2 and model.output_shape[-1] == 3 and len(list(root.glob('*/[gmp]*.jpg'))) == 24
assert list(Path('.').glob('waste_classifier*'))
