# cause: model.weights-mismatch
# mentions: 3, 2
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
import json, keras
_m = keras.Sequential([keras.Input((20, 3)), keras.layers.Conv1D(8, 5, activation='relu'), keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(3, activation='softmax')])
os.makedirs('pretrained')
_m.save_weights('pretrained/har.weights.h5')
json.dump(['sit', 'stairs', 'walk'], open('pretrained/classes.json', 'w'))
_keep = _y != 1
np.save('windows.npy', _x[_keep].astype('float32'))
pd.read_csv('windows_meta.csv')[_keep].to_csv('windows_meta.csv', index=False)
_want = np.asarray(_m(_x[_keep].astype('float32')))
del _m
# %%
import json
from pathlib import Path
import keras
from keras import layers
MODEL_DIR = Path('pretrained')
sorted(p.name for p in MODEL_DIR.iterdir())
# %%
# this week's recordings
recordings = np.load('windows.npy')
diary = pd.read_csv('windows_meta.csv')
diary.activity.value_counts()
# %%
class_names = json.loads((MODEL_DIR / 'classes.json').read_text())
NUM_CLASSES = diary.activity.nunique()
FILTERS, KERNEL = 8, 5
# %%
# same architecture as in the training notebook
def make_model(num_classes):
    return keras.Sequential([
        keras.Input(recordings.shape[1:]),
        layers.Conv1D(FILTERS, KERNEL, activation='relu'),
        layers.GlobalAveragePooling1D(),
        layers.Dense(num_classes, activation='softmax'),
    ])
# %%
model = make_model(NUM_CLASSES)
model.load_weights(MODEL_DIR / 'har.weights.h5')
probs = model.predict(recordings, verbose=0)
diary['predicted'] = [class_names[i] for i in probs.argmax(axis=1)]
pd.crosstab(diary.activity, diary.predicted)
# %% repair
class_names = json.loads((MODEL_DIR / 'classes.json').read_text())
NUM_CLASSES = len(class_names)
FILTERS, KERNEL = 8, 5
model = make_model(NUM_CLASSES)
model.load_weights(MODEL_DIR / 'har.weights.h5')
probs = model.predict(recordings, verbose=0)
diary['predicted'] = [class_names[i] for i in probs.argmax(axis=1)]
pd.crosstab(diary.activity, diary.predicted)
# %% check
assert probs.shape == _want.shape and np.allclose(probs, _want, atol=1e-5), 'these are not the saved weights'
assert diary.predicted.tolist() == [['sit', 'stairs', 'walk'][_i] for _i in probs.argmax(1)]
