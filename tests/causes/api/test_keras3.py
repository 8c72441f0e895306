import pytest
from binary_task import MODEL, broken
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import in_keras, in_script

import gpudoctor

CAUSE = "api.keras3"
SCENARIOS = {
    "imports, keywords, files and methods at once": broken(
        """
        from keras.layers.core import Dense, Dropout
        from keras.utils import np_utils
        from keras.preprocessing.sequence import pad_sequences
        model = keras.Sequential()
        model.add(Dense(2, activation='softmax', batch_input_shape=(None, 4)))
        model.compile(keras.optimizers.Adam(lr=0.5), 'categorical_crossentropy', metrics=['accuracy'])
        best = keras.callbacks.ModelCheckpoint('best.h5', save_weights_only=True, period=1)
        batches = tf.data.Dataset.from_tensor_slices((X, np_utils.to_categorical(y))).batch(4).repeat()
        history = model.fit_generator(batches, 4, 2, callbacks=[best], workers=2)
        model.load_weights('best.h5')
        scores, rate = history.history['acc'], float(model.optimizer.lr)
        """,
        "keras.layers.core",
        "len(scores) == 2 and rate == 0.5 and int(model.optimizer.iterations) == 8",
        keras=3,
        confidence="likely",
    ),
    "the old backend in a loss and a metric": broken(
        """
        from keras import backend as K
        def overlap(y_true, y_pred):
            return K.sum(K.flatten(y_true) * K.flatten(y_pred))
        def error(y_true, y_pred):
            return K.mean(K.square(y_true - y_pred)) + K.epsilon()
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('adam', error, metrics=[overlap])
        --
        history = model.fit(X, y, verbose=0)
        """,
        "K.mean",
        "np.isfinite(history.history['overlap']).all()",
        keras=3,
        confidence="likely",
    ),
    "TensorFlow's functions on Keras tensors": broken(
        """
        wanted = np.hstack([X, X**2])
        inputs = keras.Input((4,))
        both = tf.concat([inputs, tf.square(inputs)], axis=-1)
        unit = tf.nn.l2_normalize(both, axis=1)
        model = keras.Model(inputs, tf.math.squared_difference(tf.reshape(unit, [tf.shape(unit)[0], 8]), both))
        """,
        "symbolic",
        "np.allclose(model(X), (wanted / np.linalg.norm(wanted, axis=1, keepdims=True) - wanted) ** 2, atol=1e-5)",
        keras=3,
        confidence="likely",
    ),
    "classes": broken(
        """
        model = build()
        --
        classes = model.predict_classes(X)
        """,
        "predict_classes",
        "np.array_equal(classes, model(X) > 0.5)",
        keras=3,
        confidence="likely",
    ),
    "a folder to save in": broken(
        """
        model, FOLDER = build(), 'trained'
        --
        model.save(FOLDER)
        again = keras.models.load_model(FOLDER)
        """,
        "trained.keras",
        "np.allclose(again(X), model(X))",
        keras=3,
        confidence="likely",
    ),
    "a SavedModel with only a signature": broken(
        """
        module = tf.Module()
        module.double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([None, 4])])
        tf.saved_model.save(module, 'old', signatures=module.double)
        --
        predictions = keras.models.load_model('old').predict(X, verbose=0)
        """,
        "`old`",
        "np.allclose(predictions, 2 * X)",
        keras=3,
        confidence="likely",
    ),
    "the input of a Sequential": broken(
        """
        model = build()
        --
        features = keras.Model(model.input, model.layers[0].output)(X)
        """,
        "inputs[0]",
        "np.allclose(features, model(X))",
        keras=3,
        confidence="likely",
    ),
    "a metric's state": broken(
        """
        mean = keras.metrics.Mean()
        mean(3.0)
        --
        mean.reset_states()
        """,
        "reset_state",
        "mean.result() == 0",
        keras=3,
        confidence="likely",
    ),
    "a checkpoint for each fold": broken(
        """
        def run(fold):
            model = build()
            model.fit(X, y, callbacks=[keras.callbacks.ModelCheckpoint('fold-%i.h5' % fold, save_weights_only=True)])
            model.load_weights('fold-%i.h5' % fold)
        --
        run(0)
        """,
        "weights.h5",
        "tf.io.gfile.exists('fold-0.weights.h5')",
        keras=3,
        confidence="likely",
    ),
    "a callback that sets the rate": broken(
        """
        class Halve(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs=None):
                tf.keras.backend.set_value(self.model.optimizer.lr, float(self.model.optimizer.lr) / 2)
        model = build(optimizer=keras.optimizers.SGD(1.0))
        --
        model.fit(X, y, epochs=2, callbacks=[Halve()])
        """,
        "learning_rate",
        "float(model.optimizer.learning_rate) == 0.25",
        keras=3,
        confidence="likely",
    ),
    "unpacked tensors and a layer's weights": broken(
        """
        class Bias(layers.Layer):
            def build(self, shape):
                self.bias = self.add_weight('bias', [2], initializer='ones')
            def call(self, x):
                return x + self.bias
        def make():
            inputs = keras.Input(4)
            left, right = tf.split(inputs, 2, axis=-1)
            return keras.Model(inputs, Bias()(tf.math.log1p(left * right)))
        --
        model = make()
        """,
        "(4,)",
        "np.allclose(model(X), np.log1p(X[:, :2] * X[:, 2:]) + 1)",
        keras=3,
        confidence="likely",
    ),
    "a decay argument": Scenario(
        "optimizer = keras.optimizers.Adam(0.1, decay=0.1)",
        "InverseTimeDecay",
        "np.isclose(optimizer._learning_rate(10), 0.05)",
        keras=2,
        confidence="likely",
    ),
    "one metric without a list": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse", metrics="mae")
        """,
        '["mae"]',
        "len(model.evaluate(X, y)) == 2",
        keras=3,
        confidence="likely",
    ),
    "the automatic reduction": Scenario(
        'loss = keras.losses.MeanSquaredError(reduction="auto")',
        "sum_over_batch_size",
        "loss([[0.0], [0.0]], [[1.0], [3.0]]) == 5",
        keras=3,
        confidence="likely",
    ),
    "a shape as a list": Scenario(
        """
        inputs = keras.Input((4,))
        --
        out, width = inputs.get_shape().as_list(), inputs.get_shape()[-1]
        """,
        "list(",
        "out == [None, 4] and width == 4",
        keras=3,
        confidence="likely",
    ),
    "a stateful layer in a list": Scenario(
        "model = keras.Sequential([layers.GRU(3, stateful=True, batch_input_shape=(2, 5, 1), time_major=False)])",
        "batch_shape",
        "model.input_shape == (2, 5, 1)",
        keras=3,
        confidence="likely",
    ),
    "a generator passed by name": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        out = model.predict_generator(generator=slices(X).batch(10), steps=2)
        """,
        "predict",
        "out.shape == (20, 1)",
        keras=3,
        confidence="likely",
    ),
    "saved in tensorflows format": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        model(X)
        model.save("served", save_format="tf")
        """,
        "SavedModel",
        'tf.saved_model.contains_saved_model("served")',
        keras=3,
        confidence="likely",
    ),
    "paths that are put together": Scenario(
        """
        import os
        model, name = stack((4,), layers.Dense(1)), "a"
        --
        model.save_weights(name + ".h5")
        model.save_weights(os.path.join(".", "b.ckpt"))
        model.save_weights("c{}.h5".format(1))
        """,
        ".weights.h5",
        'sorted(os.listdir()) == ["a.weights.h5", "b.weights.h5", "c1.weights.h5"]',
        keras=3,
        confidence="likely",
    ),
    "a path joined from variables": Scenario(
        """
        import os
        model, name = stack((4,), layers.Dense(1)), "a"
        --
        model.save_weights(f"./{name}")
        """,
        ".weights.h5",
        'os.listdir() == ["a.weights.h5"]',
        keras=3,
        confidence="likely",
    ),
    "everything from an old module": Scenario(
        "from keras.layers.normalization import *",
        "tensorflow.keras.layers",
        "BatchNormalization is layers.BatchNormalization",
        keras=3,
        confidence="likely",
    ),
    "branches appended and joined": Scenario(
        """
        def build():
            inputs, branches = keras.Input((4,)), []
            for width in (1, 2):
                branches.append(layers.Dense(width)(inputs))
            return tf.concat(branches, axis=1)
        joined = build()
        """,
        "concatenate",
        "joined.shape == (None, 3)",
        keras=3,
        confidence="likely",
    ),
    "a shape that is a tuple": Scenario(
        "out = keras.Input((4,)).shape.as_list()", "list(", "out == [None, 4]", keras=3, confidence="likely"
    ),
    "a path that a function made": Scenario(
        """
        import os
        model = stack((4,), layers.Dense(1))
        path = os.path.abspath("a.h5")
        --
        model.save_weights(path)
        """,
        ".weights.h5",
        'os.listdir() == ["a.weights.h5"]',
        keras=3,
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ValueError: Unrecognized keyword arguments: ['batch_shape']", "newer Keras"),
        ("AttributeError: 'Adam' object has no attribute 'lr'", "`learning_rate`"),
        ("ModuleNotFoundError: No module named 'keras.layers.merge'", "keras.layers.merge"),
        ("AttributeError: module 'keras.api.backend' has no attribute 'flatten'", "keras.backend.flatten"),
        ("TypeError: Could not locate function 'mae'. Make sure custom classes are decorated", "compile=False"),
        ("ValueError: The filename must end in `.weights.h5`. Received: filepath=w.h5", ".weights.h5"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "TypeError: Could not locate function 'mse_masked'. Make sure custom classes are decorated",
        "TypeError: Pool.__init__() got an unexpected keyword argument 'workers'",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_new_file_name_never_overwrites(notebook):
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("only Keras 3 raises this error")
    diagnosis = notebook.diagnose(MODEL, "model = build()\nmodel.save('best.keras')", "model.save('best')")
    saved = (notebook.folder / "best.keras").read_bytes()
    notebook.apply(diagnosis)
    assert diagnosis.cause == CAUSE and (notebook.folder / "best-2.keras").exists()
    assert (notebook.folder / "best.keras").read_bytes() == saved


def test_an_h5_file_with_a_short_loss_name_is_compiled_again(notebook):
    notebook.run(
        MODEL, "trained = build(optimizer=keras.optimizers.SGD(0.25), metrics=['mae'])\ntrained.save('old.h5')"
    )
    if notebook.execute("model = keras.models.load_model('old.h5')\nscores = model.evaluate(X, y)").ok:
        pytest.skip("this Keras reads such a file")
    assert notebook.last().cause == CAUSE
    notebook.apply(notebook.last())
    assert notebook.value("np.allclose(scores, trained.evaluate(X, y))")
    assert notebook.value("float(model.optimizer.learning_rate)") == 0.25


EXCERPTS = [
    in_script("ModuleNotFoundError: No module named 'keras.src.engine'", "import keras.src.engine"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "ValueError: A KerasTensor cannot be used as input to a Tens",
    "TypeError: Expected a Model. Received: <tf_keras.src.engine.sequential.Sequential object at 0x10>",
    "ValueError: Could not interpret optimizer identifier: <tf_keras.src.optimizers.adam.Adam object at 0x10>",
    "ValueError: decay is deprecated in the new Keras optimizer, please check the docstring",
    "ValueError: `by_name` only supports loading legacy '.h5' or '.hdf5' files. Received: a.keras",
    "ValueError: File format not supported: filepath=XXX",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE


OLD_FILE = """
import h5py, json
from gpudoctor.scan.old_models import layers_in

trained = keras.Sequential([
    keras.Input((6, 6, 2)), layers.DepthwiseConv2D(3), layers.Conv2DTranspose(2, 1), layers.Reshape((16, 2)),
    layers.Bidirectional(layers.GRU(2)),
])
X = np.random.rand(2, 6, 6, 2)
trained.save("old.h5")
with h5py.File("old.h5", "r+") as file:
    saved = json.loads(file.attrs["model_config"])
    for kind, config in layers_in(saved):
        config.update({settings}.get(kind, {{}}))
    file.attrs["model_config"] = json.dumps(saved)
"""


def test_an_old_file_loads_without_the_settings_that_change_nothing(notebook):
    idle = {
        "DepthwiseConv2D": {"groups": 1, "spare": None},
        "Conv2DTranspose": {"groups": 1},
        "GRU": {"time_major": False},
    }
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 takes these settings")
    found = notebook.diagnose(OLD_FILE.format(settings=idle), "model = keras.models.load_model('old.h5')")
    assert (found.cause, found.confidence) == (CAUSE, "confirmed") and "`DepthwiseConv2D`" in found.headline
    notebook.apply(found)
    assert notebook.value("bool(np.allclose(model(X), trained(X)))")
    assert notebook.value("'groups' in h5py.File('old.h5').attrs['model_config']")


@pytest.mark.parametrize("settings", [{"Conv2DTranspose": {"groups": 2}}, {"Reshape": {"order": "F"}}])
def test_an_old_setting_that_has_an_effect_is_not_left_out(notebook, settings):
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 words this differently")
    found = notebook.diagnose(OLD_FILE.format(settings=settings), "model = keras.models.load_model('old.h5')")
    assert (found.cause, found.fixes) == (CAUSE, []) and "does not define" not in found.text


def test_a_keras_file_with_a_setting_from_another_release_loads(notebook):
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 words this differently")
    found = notebook.diagnose(
        "import zipfile\ntrained = keras.Sequential([keras.Input((2,)), layers.Dense(1)])\ntrained.save('a.keras')",
        "with zipfile.ZipFile('a.keras') as old, zipfile.ZipFile('b.keras', 'w') as new:\n"
        "    for name in old.namelist():\n"
        """        new.writestr(name, old.read(name).replace(b'"units"', b'"spare": null, "units"'))""",
        "model = keras.models.load_model('b.keras')",
    )
    notebook.apply(found)
    assert notebook.value("bool(np.allclose(model.get_weights()[0], trained.get_weights()[0]))")
