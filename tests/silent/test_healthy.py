"""Notebooks that work as they were meant to, many of them close to a fault. None may get a card."""

import pytest

SETUP = """
import pandas as pd
X, y = rng.random((24, 4)).astype('float32'), np.arange(24) % 2
ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(8)
def net(*stack, loss='mse', **options):
    model = keras.Sequential(list(stack) or [layers.Dense(1)])
    model.compile('sgd', loss, **options)
    return model
"""
BINARY = "layers.Dense(1, activation='sigmoid'), loss='binary_crossentropy'"
HEALTHY = {
    "soft labels": f"net({BINARY}).fit(X, X[:, 0])",
    "boolean labels": f"net({BINARY}).fit(X, y > 0)",
    "logits": "net(layers.Dense(1), loss=keras.losses.BinaryCrossentropy(from_logits=True)).fit(ds)",
    "several labels": "net(layers.Dense(4, activation='sigmoid'), loss='binary_crossentropy').fit(X, X > 0.5)",
    "hinge on -1 and 1": "net(loss='hinge').fit(X, 2 * y - 1)",
    "a categorical hinge on one unit": "net(loss='categorical_hinge').fit(X, y)",
    "counts": "net(layers.Dense(1, activation='softplus'), loss='poisson').fit(X, np.arange(24))",
    "a loss of exactly 0": "net(layers.Dense(1, kernel_initializer='zeros')).fit(X, 0 * y)",
    "a softmax over time": "net(layers.Dense(1), layers.Softmax(axis=1)).fit(X[..., None], X[..., None])",
    "an ignored class": "loss = keras.losses.SparseCategoricalCrossentropy(True, ignore_class=-1)\n"
    "net(layers.Dense(2), loss=loss).fit(X, y - 1)",
    "padded ids": "net(layers.Embedding(2, 1, mask_zero=True), layers.GlobalAveragePooling1D(), jit_compile=True)"
    ".fit(np.c_[y, y * 0 + 1], y)",
    "ids that are mapped first": "net(layers.Hashing(3), layers.Embedding(3, 1), layers.Flatten())"
    ".fit(99 * y[:, None], y)",
    "NaN that the model masks": "X[0, 0] = np.nan\n"
    "net(layers.Lambda(lambda x: tf.where(tf.math.is_nan(x), 0.0, x)), layers.Dense(1)).fit(X, y)",
    "repeat with steps": "net().fit(ds.repeat(), steps_per_epoch=5, epochs=2)",
    "an unknown length": "net().fit(ds.filter(lambda x, y: True), epochs=2)",
    "fewer steps than batches": "net().fit(ds, steps_per_epoch=1, epochs=2)",
    "an endless generator": "import itertools\n"
    "net().fit(((X, y) for _ in itertools.count()), steps_per_epoch=2, epochs=2)",
    "stopped early": "stop = keras.callbacks.EarlyStopping('loss', min_delta=9)\n"
    "net().fit(ds.repeat(2), steps_per_epoch=3, epochs=50, callbacks=[stop])",
    "resumed": "model = net()\nmodel.fit(ds)\nmodel.fit(ds.repeat(), steps_per_epoch=2, initial_epoch=3, epochs=4)",
    "no epochs left": "net(keras.Input((4,)), layers.Dense(1)).fit(ds, initial_epoch=2, epochs=2)",
    "folds": "runs = [net().fit(X[k::2], y[k::2], validation_split=0.25) for k in range(2)]",
    "a table": "df = pd.DataFrame(X).assign(unused=np.nan)\nnet().fit(df[[0, 1]], pd.Series(y))",
    "two outputs": "inputs = keras.Input((4,))\n"
    "model = keras.Model(inputs, [layers.Dense(1)(inputs), layers.Dense(2)(inputs)])\n"
    "model.compile('sgd', ['mse', keras.losses.SparseCategoricalCrossentropy(True)])\nmodel.fit(X, [X[:, 0], y])",
    "its own train_step": "class Gan(keras.Model):\n    def call(self, x): return x\n"
    "    def train_step(self, data): return {'d_loss': tf.constant(0.0)}\n"
    "gan = Gan()\ngan.compile()\ngan.fit(ds, steps_per_epoch=3)",
    "a custom loop": "w = tf.Variable(1.0)\nfor x, _ in ds:\n    w.assign_sub(tf.reduce_mean(x))",
    "a guarded device": "if tf.config.list_physical_devices('GPU'):\n    with tf.device('/GPU:0'):\n        tf.ones(1)",
    "a chosen device": "with tf.device('/GPU:0' if tf.config.list_physical_devices('GPU') else 'CPU'):\n"
    "    net().fit(ds)",
    "a device in an unused function": "def on_gpu():\n    with tf.device('/GPU:3'):\n        pass\nchoices = [on_gpu]",
    "compiled again afterwards": "model = net()\nmodel.fit(X, y, epochs=3)\nmodel.compile('adam', 'mse')",
    "the best weights reloaded": "model = net(keras.Input((4,)), layers.Dense(1))\n"
    "best = keras.callbacks.ModelCheckpoint('{epoch}.weights.h5', save_weights_only=True)\n"
    "model.fit(ds.repeat(), steps_per_epoch=4, epochs=3, callbacks=[best])\nmodel.load_weights('1.weights.h5')",
    "stopped within an epoch": "model = net()\n"
    "halt = lambda batch, logs: setattr(model, 'stop_training', True)\n"
    "stop = keras.callbacks.LambdaCallback(on_batch_end=halt)\n"
    "model.fit(ds, steps_per_epoch=3, epochs=4, callbacks=[stop])",
    "a frozen model": "net(layers.Dense(1, trainable=False)).fit(ds.repeat(), steps_per_epoch=2)",
    "masked labels": f"net(layers.Embedding(3, 2, mask_zero=True), {BINARY})"
    ".fit(np.c_[y + 1, 0 * y], np.c_[y, 0 * y + 2][..., None])",
    "labels of no weight": f"marks = np.arange(24) % 4\nnet({BINARY}).fit(X, marks, sample_weight=1.0 * (marks < 2))",
    "images of no weight": "marks = np.arange(24) % 4\nimages = tf.keras.preprocessing.image.ImageDataGenerator()\n"
    "flow = images.flow(X[:, None, :, None], marks, sample_weight=1.0 * (marks < 2))\n"
    f"net(layers.Flatten(), {BINARY}).fit(flow)",
    "labels changed afterwards": f"labels = y.copy()\nnet({BINARY}).fit(X, labels)\nlabels += 1",
    "a search in which a trial diverges": "for rate in (1e9, 0.01):\n    model = net()\n"
    "    model.compile(keras.optimizers.SGD(rate), 'mse')\n    model.fit(X, y, epochs=6)",
    "a range test": "rising = keras.callbacks.LearningRateScheduler(lambda epoch: 10.0 ** (2 * epoch - 4))\n"
    "net().fit(X, y, epochs=9, callbacks=[rising])",
    "callbacks in a loop of its own": "own = keras.callbacks.CallbackList([], add_history=True, model=net())\n"
    "own.on_train_begin()\nown.on_train_end()",
    "another library's fit": "class Scaler:\n    def fit(self, x): return self\n"
    "Scaler().fit(X); __import__('time').sleep(0.02)",
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_card(notebook, name):
    result = notebook.run(SETUP, HEALTHY[name])
    assert notebook.last() is None and "gpudoctor" not in result.stream("stderr")
