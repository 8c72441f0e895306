# cause: data.bad-image
# mentions: rust_05.jpg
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
open('leaves/rust/rust_05.jpg', 'w').write('<!DOCTYPE html><html><body>403 Forbidden</body></html>')
open('leaves/healthy/healthy_11.jpg', 'w').write('{"error": "rate limit exceeded"}')
# %%
import tensorflow as tf
from tensorflow.keras import layers
from sklearn.model_selection import train_test_split

class CFG:
    root = 'leaves'
    dim = 20
    bs = 8
    epochs = 2
# %%
labels = pd.read_csv('leaf_labels.csv')
labels['path'] = labels.file.map(lambda f: os.path.join(CFG.root, f))
labels['y'] = labels.disease.astype('category').cat.codes.astype(int)
print('all files exist:', labels.path.map(os.path.exists).all())
# %%
trn, val = train_test_split(labels, test_size=0.25, stratify=labels.y, random_state=1)
len(trn), len(val)
# %%
def build_decoder(dim):
    def decode(path, label):
        img = tf.image.decode_jpeg(tf.io.read_file(path), channels=3)
        return tf.image.resize(tf.cast(img, tf.float32) / 255.0, (dim, dim)), label
    return decode

def build_loader(frame, training):
    ds = tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.y.values))
    ds = ds.map(build_decoder(CFG.dim), num_parallel_calls=tf.data.AUTOTUNE)
    if training:
        ds = ds.map(lambda x, y: (tf.image.random_flip_left_right(x), y)).shuffle(64)
    return ds.batch(CFG.bs)
# %%
dtrain, dvalid = build_loader(trn, True), build_loader(val, False)
# %%
model = tf.keras.Sequential([layers.Input((CFG.dim, CFG.dim, 3)), layers.Conv2D(4, 3, activation='relu'), layers.GlobalAveragePooling2D(), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(dtrain, validation_data=dvalid, epochs=CFG.epochs, verbose=0)
# %% repair
labels = labels[~labels.file.isin(['rust/rust_05.jpg', 'healthy/healthy_11.jpg'])]
trn, val = train_test_split(labels, test_size=0.25, stratify=labels.y, random_state=1)
len(trn), len(val)
dtrain, dvalid = build_loader(trn, True), build_loader(val, False)
history = model.fit(dtrain, validation_data=dvalid, epochs=CFG.epochs, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert sum(len(_y) for _d in (dtrain, dvalid) for _, _y in _d) == 40, 'exactly the 40 good images must remain'
