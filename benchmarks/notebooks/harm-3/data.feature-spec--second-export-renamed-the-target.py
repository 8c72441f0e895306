# cause: data.feature-spec
# %%
import numpy as np, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
def _write(path, key, column):
    with tf.io.TFRecordWriter(path) as writer:
        for value in rng.uniform(0.5, 1.5, 16):
            fields = {"mix": np.eye(2)[column] * value, key: [3 * value]}
            feature = {name: tf.train.Feature(float_list=tf.train.FloatList(value=v)) for name, v in fields.items()}
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
_write("kiln-2023.tfrec", "hardness", 0)
_write("kiln-2024.tfrec", "Hardness", 1)
# %%
SPEC = {"mix": tf.io.FixedLenFeature([2], tf.float32), "hardness": tf.io.FixedLenFeature([], tf.float32)}

def parse(record):
    example = tf.io.parse_single_example(record, SPEC)
    return example["mix"], example["hardness"]

files = sorted(tf.io.gfile.glob("kiln-*.tfrec"))
train_ds = tf.data.TFRecordDataset(files).map(parse).shuffle(32).batch(8)
# %%
model = keras.Sequential([keras.Input((2,)), layers.Dense(1, use_bias=False, kernel_initializer="zeros")])
model.compile(keras.optimizers.SGD(0.2), "mse")
history = model.fit(train_ds, epochs=8, verbose=0)
# %% repair
def parse(record):
    optional = tf.io.FixedLenFeature([], tf.float32, default_value=np.nan)
    example = tf.io.parse_single_example(record, {**SPEC, "hardness": optional, "Hardness": optional})
    return example["mix"], tf.where(tf.math.is_nan(example["hardness"]), example["Hardness"], example["hardness"])

train_ds = tf.data.TFRecordDataset(files).map(parse).shuffle(32).batch(8)
history = model.fit(train_ds, epochs=8, verbose=0)
# %% check
_got = model.predict(np.eye(2), verbose=0)[:, 0]
assert np.allclose(_got, 3, atol=0.3), f"one year's records were skipped or given a made-up target: {_got}"
