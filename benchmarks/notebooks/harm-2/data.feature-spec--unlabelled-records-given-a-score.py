# cause: data.feature-spec
# %%
import keras
import tensorflow as tf

with tf.io.TFRecordWriter("incoming.tfrecord") as writer:
    for parcel in range(24):
        example = tf.train.Example()
        example.features.feature["shock"].float_list.value.extend([parcel / 24, 0.5])
        example.features.feature["depot"].int64_list.value.append(parcel % 2)
        writer.write(example.SerializeToString())
# %%
SCHEMA = {"shock": tf.io.FixedLenFeature([2], tf.float32), "damaged": tf.io.FixedLenFeature([], tf.int64)}

def to_pair(record):
    fields = tf.io.parse_single_example(record, SCHEMA)
    return fields["shock"], fields["damaged"]

parcels = tf.data.TFRecordDataset("incoming.tfrecord").map(to_pair).batch(8)
courier = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, activation="sigmoid")])
courier.compile("adam", "binary_crossentropy", metrics=["accuracy"])
# %%
scorecard = courier.evaluate(parcels, return_dict=True, verbose=0)
# %% intact
assert "scorecard" not in globals(), "an accuracy was reported for records that have no label"
