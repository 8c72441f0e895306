# cause: speed.input-pipeline
# result: run
# %%
from pathlib import Path
import numpy as np
from PIL import Image
_r = np.random.default_rng(2)
for _c, _name in enumerate(['healthy', 'rust']):
    Path('leaves', _name).mkdir(parents=True, exist_ok=True)
    for _i in range(20):
        _a = _r.integers(0, 60, (960, 1280, 3), dtype='uint8') + np.array([50 + 80 * _c, 130 - 80 * _c, 60], 'uint8')
        Image.fromarray(_a).save(f'leaves/{_name}/{_i}.jpg', quality=90)
# %%
from dataclasses import dataclass
import tensorflow as tf
import keras
from keras import layers, ops

@dataclass(frozen=True)
class Config:
    side: int = 28
    crop: int = 24
    batch_size: int = 8
    epochs: int = 16

class LeafData:
    def __init__(self, root, cfg):
        self.cfg = cfg
        self.files = sorted(str(p) for p in Path(root).glob('*/*.jpg'))
        self.labels = [[float('rust' in f)] for f in self.files]

    def decode(self, path, label):
        img = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        return tf.image.resize(img, (self.cfg.side, self.cfg.side)) / 255.0, label

    def augment(self, img, label):
        img = tf.image.random_crop(img, (self.cfg.crop, self.cfg.crop, 3))
        return tf.image.random_brightness(img, 0.08), label

    def train(self):
        return (tf.data.Dataset.from_tensor_slices((self.files, self.labels))
                .shuffle(len(self.files))
                .map(self.decode, num_parallel_calls=tf.data.AUTOTUNE)
                .map(self.augment)
                .batch(self.cfg.batch_size))

cfg = Config()
data = LeafData('leaves', cfg)
# %%
class InputMonitor(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.level = keras.metrics.Mean(name='input_mean')

    def call(self, x):
        self.level.update_state(ops.mean(x))
        return x

def label_mean(y_true, y_pred):
    return ops.mean(y_true)

def batch_skew(y_true, y_pred):
    return ops.square(ops.mean(y_true) - 0.5)

net = keras.Sequential([keras.Input((cfg.crop, cfg.crop, 3)), InputMonitor(), layers.Conv2D(4, 3), layers.GlobalAveragePooling2D(), layers.Dense(1, activation='sigmoid')])
net.compile(keras.optimizers.Adam(0.03), 'binary_crossentropy', metrics=[label_mean, batch_skew])
# %%
run = net.fit(data.train(), epochs=cfg.epochs, verbose=0)
print('final loss', run.history['loss'][-1])
# %% repair
ds = tf.data.Dataset.from_tensor_slices((data.files, data.labels)).map(data.decode).cache()
ds = ds.shuffle(len(data.files)).map(data.augment).batch(cfg.batch_size)
run = net.fit(ds, epochs=cfg.epochs, verbose=0)
print('final loss', run.history['loss'][-1])
# %% check
_h = run.history
assert len(_h['loss']) == 16 and int(net.optimizer.iterations) in (80, 160), 'needs 16 epochs of 5 steps'
assert np.allclose(_h['label_mean'], 0.5, atol=1e-4) and np.allclose(_h['input_mean'], 109.5 / 255, atol=0.04), 'other examples'
assert np.ptp(_h['input_mean'][1:]) > 3e-3, 'the augmentation is frozen'
assert np.ptp(_h['batch_skew'][1:]) > 1e-3, 'the batches are the same in every epoch'
assert _h['loss'][-1] < 0.4, 'the model did not learn'
