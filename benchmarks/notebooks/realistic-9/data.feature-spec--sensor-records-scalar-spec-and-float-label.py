# cause: data.feature-spec
# mentions: signal
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_y = _g.permutation(np.arange(180) % 3)
_x = _g.normal(0, .4, (180, 20, 3))
_x[np.arange(180), :, _y] += 1 + np.sin(np.arange(20) / 2)
np.save('windows.npy', _x.astype('float32'))
pd.DataFrame({'subject': np.arange(180) // 30, 'activity': np.array(['sit', 'stairs', 'walk'])[_y]}).to_csv('windows_meta.csv', index=False)
# %%
import tensorflow as tf
from tensorflow import keras
STEPS, AXES = 20, 3
BATCH = 30
# %%
windows = np.load('windows.npy')
meta = pd.read_csv('windows_meta.csv')
activity_id = {name: i for i, name in enumerate(sorted(meta.activity.unique()))}
activity_id
# %%
def float_feature(values):
    return tf.train.Feature(float_list=tf.train.FloatList(value=values))

def int_feature(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))

os.makedirs('records', exist_ok=True)
for subject, rows in meta.groupby('subject'):
    with tf.io.TFRecordWriter(f'records/subject_{subject}.tfrecord') as writer:
        for i, row in rows.iterrows():
            feature = {'signal': float_feature(windows[i].ravel()), 'activity': int_feature(activity_id[row.activity])}
            writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())
# %%
feature_description = {
    'signal': tf.io.FixedLenFeature([], tf.float32),
    'activity': tf.io.FixedLenFeature([], tf.float32),
}

def parse(record):
    return tf.io.parse_single_example(record, feature_description)

def to_xy(batch):
    return tf.reshape(batch['signal'], [-1, STEPS, AXES]), batch['activity']

def read_subjects(subjects):
    files = [f'records/subject_{s}.tfrecord' for s in subjects]
    return tf.data.TFRecordDataset(files).map(parse).batch(BATCH).map(to_xy)
# %%
model = keras.Sequential([keras.Input((STEPS, AXES)), keras.layers.Conv1D(6, 3, activation='relu'), keras.layers.GlobalMaxPooling1D(), keras.layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy', metrics=['accuracy'])
# %%
train_ds, valid_ds = read_subjects(range(5)), read_subjects([5])
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% repair
feature_description = {
    'signal': tf.io.FixedLenFeature([STEPS * AXES], tf.float32),
    'activity': tf.io.FixedLenFeature([], tf.int64),
}

def parse(record):
    return tf.io.parse_single_example(record, feature_description)

def to_xy(batch):
    return tf.reshape(batch['signal'], [-1, STEPS, AXES]), batch['activity']

def read_subjects(subjects):
    files = [f'records/subject_{s}.tfrecord' for s in subjects]
    return tf.data.TFRecordDataset(files).map(parse).batch(BATCH).map(to_xy)
train_ds, valid_ds = read_subjects(range(5)), read_subjects([5])
history = model.fit(train_ds, validation_data=valid_ds, epochs=2, verbose=0)
# %% check
_vx, _vy = next(iter(valid_ds))
assert len(history.history['val_loss']) == 2 and np.allclose(_vx, windows[150:])
assert np.ravel(_vy).astype(int).tolist() == meta.activity[150:].map(activity_id).tolist()
