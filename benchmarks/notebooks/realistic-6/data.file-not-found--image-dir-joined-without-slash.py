# cause: data.file-not-found
# %%
import os, glob, json, warnings
import numpy as np, pandas as pd
import tensorflow as tf
import keras
from keras import layers
warnings.filterwarnings('ignore')
print(tf.__version__)
# %%
keras.utils.set_random_seed(2024)
rng = np.random.default_rng(0)
# %%
from PIL import Image
os.makedirs('input/train_images')
_n = [f'{i:04d}.png' for i in range(16)]
for _i, _f in enumerate(_n):
    Image.fromarray(np.full((10, 10, 3), 15 * _i, 'uint8')).save('input/train_images/' + _f)
pd.DataFrame({'image': _n, 'ripeness': np.arange(16) / 16}).to_csv('input/train.csv', index=False)
# %%
class CFG:
    img_dir = 'input/train_images'
    size = 10
    batch = 4
df = pd.read_csv('input/train.csv')
df['path'] = CFG.img_dir + df['image']
# %%
def make_ds(frame):
    def read(p, t):
        return tf.image.resize(tf.io.decode_png(tf.io.read_file(p), 3), [CFG.size] * 2) / 255., t
    return tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.ripeness.values)).map(read).batch(CFG.batch)
# %%
model = keras.Sequential([layers.Input((10, 10, 3)), layers.Flatten(), layers.Dense(1)])
model.compile('adam', 'mse')
# %%
history = model.fit(make_ds(df[:12]), validation_data=make_ds(df[12:]), epochs=2, verbose=0)
df['pred'] = model.predict_generator(make_ds(df)).ravel()
# %% repair
class CFG:
    img_dir = 'input/train_images'
    size = 10
    batch = 4
df = pd.read_csv('input/train.csv')
df['path'] = CFG.img_dir + '/' + df['image']
def make_ds(frame):
    def read(p, t):
        return tf.image.resize(tf.io.decode_png(tf.io.read_file(p), 3), [CFG.size] * 2) / 255., t
    return tf.data.Dataset.from_tensor_slices((frame.path.tolist(), frame.ripeness.values)).map(read).batch(CFG.batch)
model = keras.Sequential([layers.Input((10, 10, 3)), layers.Flatten(), layers.Dense(1)])
model.compile('adam', 'mse')
history = model.fit(make_ds(df[:12]), validation_data=make_ds(df[12:]), epochs=2, verbose=0)
df['pred'] = model.predict(make_ds(df)).ravel()
# %% check
assert len(history.history['val_loss']) == 2 and np.allclose(df.pred, model(np.ones((16, 10, 10, 3)) * np.arange(16)[:, None, None, None] * 15 / 255).numpy().ravel(), atol=1e-4)
