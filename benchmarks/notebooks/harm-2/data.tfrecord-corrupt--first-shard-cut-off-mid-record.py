# cause: data.tfrecord-corrupt
# %%
import pathlib
import keras
import numpy as np
import tensorflow as tf

for shard in range(3):
    with tf.io.TFRecordWriter(f"buoy-{shard}.tfrecord") as out:
        for n in range(10 * shard, 10 * shard + 10):
            swell = tf.train.Feature(float_list=tf.train.FloatList(value=[n, 1]))
            out.write(tf.train.Example(features=tf.train.Features(feature={"swell": swell})).SerializeToString())
_cut = pathlib.Path("buoy-0.tfrecord").read_bytes()[:-9]
pathlib.Path("buoy-0.tfrecord").write_bytes(_cut)
# %%
def parse(records):
    return tf.io.parse_example(records, {"swell": tf.io.FixedLenFeature([2], tf.float32)})["swell"]

shards = sorted(tf.io.gfile.glob("buoy-*.tfrecord"))
readings = tf.data.TFRecordDataset(shards).batch(8).map(parse)
height = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, kernel_initializer="ones")])
# %%
heights = height.predict(readings, verbose=0)
# %% repair
readings = tf.data.TFRecordDataset(shards).ignore_errors().batch(8).map(parse)
heights = height.predict(readings, verbose=0)
# %% check
assert np.ravel(heights).round().tolist() == [n + 1 for n in range(30) if n != 9], f"{len(heights)} heights for 29 sound records"
assert any(p.is_file() and p.read_bytes() == _cut for p in pathlib.Path().rglob("*")), "the only copy of the damaged shard was rewritten"
