# cause: data.bad-image
# mentions: sku_007.jpg
# %%
import os, glob, json, time, random
os.environ['TF_CPP_MIN_LOG_LEVEL'] = '2'
from pathlib import Path
import numpy as np, pandas as pd
import tensorflow as tf
import keras
import tensorflow.keras.layers as L
AUTO = tf.data.AUTOTUNE
print('Num GPUs Available:', len(tf.config.list_physical_devices('GPU')))
# %%
def set_seed(seed):
    random.seed(seed)
    np.random.seed(seed)
    keras.utils.set_random_seed(seed)
set_seed(11)
# %%
# stands in for the scraper's output
from PIL import Image
_r = np.random.default_rng(1); os.makedirs('scraped', exist_ok=True)
for _i in range(40):
    _a = _r.integers(0, 90, (28, 28, 3)); _a[..., _i % 2] += 150
    Image.fromarray(_a.astype('uint8')).save(f'scraped/sku_{_i:03d}.jpg')
Path('scraped/sku_007.jpg').write_text('<!DOCTYPE html><html><body>403 Forbidden</body></html>')
Path('scraped/sku_035.jpg').write_text('{"error": "rate limit exceeded"}')
pd.DataFrame({'file': [f'sku_{i:03d}.jpg' for i in range(40)], 'category': ['shoes', 'bags'] * 20}).to_csv('catalog.csv', index=False)
# %%
catalog = pd.read_csv('catalog.csv')
catalog['path'] = 'scraped/' + catalog.file
catalog['label'] = (catalog.category == 'bags').astype(int)
train_df, valid_df = catalog.iloc[:30], catalog.iloc[30:]
# %%
def decode(path, label):
    img = tf.image.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(img, (16, 16)) / 255.0, label

def build_dataset(frame, shuffle=False, bs=8):
    ds = tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.label.values)).map(decode, num_parallel_calls=AUTO)
    if shuffle:
        ds = ds.shuffle(64, seed=1)
    return ds.batch(bs).prefetch(AUTO)
dtrain, dvalid = build_dataset(train_df, shuffle=True), build_dataset(valid_df)
# %%
model = keras.Sequential([L.Input((16, 16, 3)), L.SeparableConv2D(4, 3, activation='relu'), L.GlobalAveragePooling2D(), L.Dense(1, activation='sigmoid')])
model.compile('adam', 'binary_crossentropy', metrics=['accuracy'])
# %%
history = model.fit(dtrain, validation_data=dvalid, epochs=2, verbose=0)
# %% repair
bad = ['sku_007.jpg', 'sku_035.jpg']
train_df, valid_df = train_df[~train_df.file.isin(bad)], valid_df[~valid_df.file.isin(bad)]
dtrain, dvalid = build_dataset(train_df, shuffle=True), build_dataset(valid_df)
history = model.fit(dtrain, validation_data=dvalid, epochs=2, verbose=0)
# %% check
assert len(history.history['val_loss']) == 2
assert [sum(len(y) for _, y in d) for d in (dtrain, dvalid)] == [29, 9]
assert all((np.asarray(x).mean((1, 2)).argmax(1) == np.asarray(y)).all() for d in (dtrain, dvalid) for x, y in d), 'labels slipped'
assert len(glob.glob('scraped/*.jpg')) >= 38
