import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

SETUP = """
X = rng.random((4, 3)).astype('float32')
def build(width=4, depth=1, classes=2):
    net = keras.Sequential([keras.Input((3,)), layers.Dense(width * 2)])
    for _ in range(depth):
        net.add(layers.Dense(width))
    net.add(layers.Dense(classes))
    return net
saved = build()
saved.save_weights('best.weights.h5')
"""
RESTORED = "bool(np.allclose(net(X), saved(X)))"
CAUSE = "model.weights-mismatch"
LOAD_LARGER = 'SIDE = 40\n--\nnet = build(SIDE)\nnet.load_weights("a.weights.h5")'
CONVOLUTIONS = """
def build(side):
    return stack((side, side, 1), layers.Conv2D(1, 3), layers.MaxPooling2D({}), layers.Flatten(), layers.Dense(2))
build({}).save_weights("a.weights.h5")
"""
BUILDER = """
def build(width=2, act="relu", norm=False, dropout=0.0):
    norms = [layers.BatchNormalization()] if norm else []
    return stack((4,), layers.Dense(width, activation=act), *norms, layers.Dropout(dropout), layers.Dense(1))
"""
SCENARIOS = {
    "saved_in_a_helper_with_a_setting_that_has_changed_since": Scenario(
        """
        class CFG:
            width = 3
        def train(act):
            net = build(CFG.width, act, norm=True, dropout=0.5)
            net.save_weights("a.weights.h5")
            return net
        saved = train("tanh")
        CFG.width = 5
        --
        model = build(dropout=0.1)
        model.load_weights("a.weights.h5")
        """,
        'build(dropout=0.1, width=3, act="tanh", norm=True)',
        "np.array_equal(model(X), saved(X))",
        BUILDER,
    ),
    "the_winner_of_a_search_kept_in_a_dict": Scenario(
        """
        for width, act, is_best in [(3, "tanh", True), (5, "elu", False)]:
            net = build(width, act=act)
            if is_best:
                best, saved = {"width": width, "act": act}, net
                net.save_weights("a.weights.h5")
        --
        model = build()
        model.load_weights("a.weights.h5")
        """,
        "act=best['act']",
        "np.array_equal(model(X), saved(X))",
        BUILDER,
    ),
    "a_subclass_saved_by_a_checkpoint_for_each_fold": Scenario(
        """
        class Net(keras.Model):
            def __init__(self, width=2, act=None):
                super().__init__()
                self.hidden, self.out = layers.Dense(width, activation=act), layers.Dense(1)
            def call(self, x):
                return self.out(self.hidden(x))
        OPTIONS = dict(width=3, act="tanh")
        for fold in range(1):
            saved = Net(**OPTIONS)
            saved.compile("sgd", "mse", run_eagerly=True)
            keep = keras.callbacks.ModelCheckpoint(f"fold{fold}.weights.h5", save_weights_only=True)
            saved.fit(X, y, callbacks=[keep], verbose=0)
        --
        model = Net()
        model(X)
        model.load_weights("fold0.weights.h5")
        """,
        "act=OPTIONS['act']",
        "np.array_equal(model(X), saved(X))",
    ),
    "a_pretrained_matrix_of_another_size": Scenario(
        "model = stack((5,), layers.Embedding(19, 4, weights=[X]))",
        "pretrained matrix",
        "np.array_equal(model.get_weights()[0], X)",
        confidence="likely",
    ),
    "weights_from_a_wider_model": Scenario(
        """
        source = stack((4,), layers.Dense(6), layers.Dense(1))
        --
        copy = stack((4,), layers.Dense(5), layers.Dense(1))
        copy.set_weights(source.get_weights())
        """,
        "units=6",
        "np.array_equal(copy(X), source(X))",
    ),
    "other_filters_and_kernel": Scenario(
        """
        saved = stack((8, 8, 3), layers.Conv2D(4, 3))
        saved.save_weights("a.weights.h5")
        --
        model = stack((8, 8, 3), layers.Conv2D(2, 5))
        model.load_weights("a.weights.h5")
        """,
        "filters=4",
        "np.array_equal(model(images), saved(images))",
    ),
    "another_vocabulary_and_recurrent_width": Scenario(
        """
        def build(words, width):
            return stack((3,), layers.Embedding(words, 2), layers.GRU(width))
        saved = build(9, 3)
        saved.save_weights("a.weights.h5")
        --
        model = build(7, 5)
        model.load_weights("a.weights.h5")
        """,
        "input_dim=9",
        "np.array_equal(model(hot), saved(hot))",
    ),
    "a_list_of_widths": Scenario(
        """
        def build(widths):
            return stack((4,), *[layers.Dense(it) for it in widths], layers.Dense(1))
        saved = build([6, 5])
        saved.save_weights("a.weights.h5")
        --
        model = build([6])
        model.load_weights("a.weights.h5")
        """,
        "saved layers",
        "np.array_equal(model(X), saved(X))",
    ),
    "a_whole_model_with_other_layers": Scenario(
        """
        saved = stack((4,), layers.Dense(6), layers.Dense(1))
        saved.save("a.h5")
        --
        model = stack((4,), layers.Dense(1))
        model.load_weights("a.h5")
        """,
        "whole saved model",
        "np.array_equal(model(X), saved(X))",
    ),
    "a_checkpoint_of_a_wider_layer": Scenario(
        """
        saved = stack((4,), layers.Dense(6))
        path = tf.train.Checkpoint(model=saved).save("run")
        --
        model = stack((4,), layers.Dense(5))
        tf.train.Checkpoint(model=model).restore(path)
        """,
        "units=6",
        "np.array_equal(model(X), saved(X))",
    ),
    "a_web_page_for_weights": Scenario(
        """
        tf.io.write_file("a.weights.h5", "<!DOCTYPE html><html>Sign in</html>")
        model = stack((4,), layers.Dense(1))
        --
        model.load_weights("a.weights.h5")
        """,
        "a.weights.h5",
        None,
    ),
    "a_subclassed_model_called_on_its_data": Scenario(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.head = layers.Dense(1)
            def call(self, rows):
                return self.head(rows)
        saved = Net()
        saved(X)
        saved.save_weights("a.weights.h5")
        --
        model = Net()
        model.load_weights("a.weights.h5")
        out = model.predict(X)
        """,
        "has no weights yet",
        "np.allclose(out, saved(X), atol=1e-5)",
    ),
    "weights_alone_for_a_model_without_a_builder": Scenario(
        """
        saved = keras.Sequential([keras.Input((4,)), layers.Dense(2)])
        saved.save_weights("a.weights.h5")
        --
        model = keras.models.load_model("a.weights.h5")
        """,
        "no layers",
        "np.array_equal(model(X), saved(X))",
    ),
    "weights_alone_of_a_model_that_a_helper_made": Scenario(
        """
        def build(activation="relu"):
            return stack((4,), layers.Dense(2, activation))
        def run(activation):
            net = build(activation)
            net.save_weights("a.weights.h5")
            return net(X)
        wanted, other = run("tanh"), build()
        --
        out = keras.models.load_model("a.weights.h5").predict(X)
        """,
        "no layers",
        "np.allclose(out, wanted, atol=1e-5)",
    ),
    "weights_alone_of_a_builder_that_uses_a_live_layer": Scenario(
        """
        base, optimizer = layers.Dense(1), keras.optimizers.SGD()
        def build():
            return stack((4,), base)
        model = build()
        model.compile(optimizer, loss="mse")
        wanted = model.evaluate(X, y)
        model.save_weights("a.weights.h5")
        model.fit(X, y)
        trained = base.get_weights()[0]
        --
        best = keras.models.load_model("a.weights.h5")
        score = best.evaluate(X, y)
        """,
        "no layers",
        "np.isclose(score, wanted) and (base.get_weights()[0] == trained).all() and best.optimizer is not optimizer",
    ),
    "weights_alone_after_the_builders_setting_has_changed": Scenario(
        """
        ACTIVATION = "tanh"
        def build():
            return stack((4,), layers.Dense(2, ACTIVATION))
        first = build()
        first.save_weights("a.weights.h5")
        ACTIVATION = "relu"
        second = build()
        --
        model = keras.models.load_model("a.weights.h5")
        """,
        "like `first`",
        "np.array_equal(model(X), first(X))",
    ),
    "a_layer_behind_a_switch": Scenario(
        """
        def build():
            model = stack((4,), layers.Dense(2))
            if normalise:
                model.add(layers.BatchNormalization())
            return model
        normalise = False
        saved = build()
        saved.save_weights("a.weights.h5")
        --
        normalise = True
        model = build()
        model.load_weights("a.weights.h5")
        """,
        "takes out",
        "normalise is False and np.array_equal(model(X), saved(X))",
    ),
    "a_list_of_arrays_for_a_wider_layer": Scenario(
        """
        weights = [X, np.zeros(4)]
        --
        model = stack((20,), layers.Dense(5))
        model.set_weights(weights)
        """,
        "units=4",
        "np.array_equal(model.get_weights()[0], X)",
    ),
    "a_zip_file_that_is_cut_short": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        model.save("a.keras")
        with open("a.keras", "r+b") as file:
            file.truncate(100)
        --
        model.load_weights("a.keras")
        """,
        "cut short",
        None,
    ),
    "a_width_that_is_halved": Scenario(
        """
        saved = stack((4,), layers.Dense(4))
        saved.save_weights("a.weights.h5")
        --
        WIDTH = 4
        model = stack((4,), layers.Dense(WIDTH // 2))
        model.load_weights("a.weights.h5")
        """,
        "units=4",
        "WIDTH == 8 and np.array_equal(model(X), saved(X))",
    ),
    "a saved image size": Scenario(LOAD_LARGER, "28 to 29", "SIDE == 28", CONVOLUTIONS.format(2, 28)),
    "a saved image size that stays open": Scenario(
        "import shutil\nshutil.move('a.weights.h5', 'b.weights.h5')\n" + LOAD_LARGER.replace('"a.', '"b.'),
        "10 to 17",
        None,
        CONVOLUTIONS.format(8, 12),
    ),
    "a saved image size that the saving call shows": Scenario(
        LOAD_LARGER, "`build(12)`", "net.input_shape[1] == 12", CONVOLUTIONS.format(8, 12)
    ),
}


def test_text_gives_both_shapes():
    found = gpudoctor.explain("Weight expects shape (8, 4). Received saved weight with shape (8, 2)")
    assert found.headline == "A saved weight has shape (8, 2), but the model's has (8, 4)"


def test_a_placement_error_during_a_restore_is_another_cause():
    text = (
        "InvalidArgumentError: Restoring from checkpoint failed. Original error: Cannot assign a device for operation a"
    )
    assert gpudoctor.explain(text).cause != "model.weights-mismatch"


def test_a_load_on_a_neighbouring_line_proves_nothing():
    text = (
        "Cell In[3], line 2\n      1 model.load_weights(path)\n----> 2 model.fit(x, y)\n\n"
        "ValueError: Shapes (None, 1) and (None, 3) are incompatible"
    )
    assert gpudoctor.explain(text).cause != "model.weights-mismatch"


@pytest.mark.parametrize(
    ("arguments", "said"), [("width=5", "`units=8` and now has 10"), ("depth=3", "holds 3 layers with weights")]
)
def test_the_model_is_built_as_it_was_saved(notebook, arguments, said):
    found = notebook.diagnose(SETUP, f"net = build({arguments})", "net.load_weights('best.weights.h5')")
    assert said in found.headline and any(it.at_fault for it in found.layers)
    notebook.apply(found)
    assert notebook.value(RESTORED)


def test_a_new_head_that_is_about_to_be_trained_is_kept(notebook):
    found = notebook.diagnose(
        SETUP,
        "net = build(classes=1)\nnet.load_weights('best.weights.h5')\n"
        "net.compile(keras.optimizers.SGD(0.0), 'mse')\nnet.fit(X, X[:, :1], verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("[net.output_shape[1], bool(np.allclose(net.weights[0], saved.weights[0]))]") == [1, True]


def test_a_subclassed_model_is_called_first(notebook):
    found = notebook.diagnose(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.out = layers.Dense(1)
            def call(self, x):
                return self.out(x)
        X, saved = np.ones((1, 3)), Net()
        saved(X)
        saved.save_weights('net.weights.h5')
        """,
        "net = Net()\nnet.load_weights('net.weights.h5')",
    )
    notebook.apply(found)
    assert notebook.value(RESTORED)


def test_a_file_that_is_cut_short(notebook):
    found = notebook.diagnose(
        SETUP
        + "from pathlib import Path\nPath('last.weights.h5').write_bytes(Path('best.weights.h5').read_bytes()[:999])",
        "net = build()\nnet.load_weights('last.weights.h5')",
    )
    assert found.headline.startswith("`last.weights.h5` is cut short: it has 999 of")
    assert "loads other weights than those of `last.weights.h5`" in found.fixes[0].consequences
    notebook.apply(found)
    assert notebook.value(RESTORED)


def test_load_model_on_weights_alone(notebook):
    notebook.apply(notebook.diagnose(SETUP, "net = keras.models.load_model('best.weights.h5')"))
    assert notebook.value(RESTORED)


def test_a_layer_that_was_added_since(notebook):
    found = notebook.diagnose(
        SETUP + "Dense = layers.Dense",
        "net = keras.Sequential([keras.Input((3,)), Dense(8), layers.BatchNormalization(), Dense(4), Dense(2)])",
        "net.load_weights('best.weights.h5')",
    )
    assert "takes out the layers that the file holds no weights for" in found.fixes[0].consequences
    notebook.apply(found)
    assert notebook.value(RESTORED)


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "DataLossError: Can't parse m/saved_model.pb as binary proto",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "ValueError: You are trying to load a weight file containing 4 layers into a model with 6 layers.",
    "ValueError: Layer 'dense' expected 2 variables, but received 0 variables during loading.",
    "ValueError: Cannot assign value to variable ' dense/kernel:0': Shape mismatch.",
    "ValueError: Dimension 0 in both shapes must be equal, but are 3 and 5 for 'Assign_2' (op: 'Assign')",
    "ValueError: A total of 2 objects could not be loaded.",
    "ValueError: Cannot create group in read-only mode.",
    "KeyError: \"Can't open attribute (can't locate attribute: 'layer_names')\"",
    "DecodeError: Error parsing message with type 'tensorflow.GraphDef'",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
