# cause: model.label-out-of-range
# mentions: 3
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_q = _g.integers(0, 3, 270)
pd.DataFrame({'acidity': 7 + _g.normal(0, 1, 270), 'sugar': 6 - 1.5 * _q + _g.normal(0, .5, 270), 'chlorides': _g.gamma(2, .04, 270),
              'pH': _g.normal(3.3, .15, 270), 'alcohol': 9 + 1.4 * _q + _g.normal(0, .35, 270), 'quality': _q + 5}).to_csv('winequality.csv', index=False)
# %%
import tensorflow as tf
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
tf.keras.utils.set_random_seed(12)
# %%
bottles = pd.read_csv('winequality.csv')
print(bottles.quality.value_counts().sort_index())
# %%
class QualityClassifier:
    def __init__(self, n_classes, hidden=12, lr=0.03):
        self.scaler = StandardScaler()
        self.net = tf.keras.Sequential([
            tf.keras.layers.Dense(hidden, activation='relu'),
            tf.keras.layers.Dense(n_classes, activation='softmax'),
        ])
        self.net.compile(tf.keras.optimizers.Adam(lr), 'sparse_categorical_crossentropy', metrics=['accuracy'])

    def fit(self, X, y, epochs=8):
        self.history = self.net.fit(self.scaler.fit_transform(X), y, epochs=epochs, batch_size=24, verbose=0).history
        return self

    def predict(self, X):
        return self.net.predict(self.scaler.transform(X), verbose=0).argmax(axis=1)
# %%
inputs = bottles.drop(columns='quality')
grades = bottles.quality.to_numpy()
X_train, X_test, y_train, y_test = train_test_split(inputs, grades, test_size=0.2, stratify=grades, random_state=2)
num_classes = len(np.unique(grades))
num_classes
# %%
clf = QualityClassifier(num_classes).fit(X_train, y_train)
report = X_test.assign(predicted_quality=clf.predict(X_test))
report.to_csv('graded.csv')
report.head()
# %% repair
inputs = bottles.drop(columns='quality')
grades = bottles.quality.to_numpy()
X_train, X_test, y_train, y_test = train_test_split(inputs, grades, test_size=0.2, stratify=grades, random_state=2)
num_classes = int(grades.max()) + 1
num_classes
clf = QualityClassifier(num_classes).fit(X_train, y_train)
report = X_test.assign(predicted_quality=clf.predict(X_test))
report.to_csv('graded.csv')
report.head()
# %% check
_s = pd.read_csv('graded.csv', index_col=0).predicted_quality
assert len(_s) == 54 and len(clf.history['loss']) == 8
assert (_s == pd.read_csv('winequality.csv').quality[_s.index]).mean() > .75, f'the report holds grades {sorted(set(_s))}'
