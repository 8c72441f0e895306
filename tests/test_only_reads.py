"""Diagnosing changes nothing, runs none of the user's code, and keeps nothing alive."""

import pytest

SETUP = """
import gc, hashlib, pathlib, random, weakref
import pandas as pd
keras.utils.set_random_seed(0)
X, y = rng.integers(0, 9, (32, 4)), np.arange(32) % 3
def net(rows=9, units=3, loss='sparse_categorical_crossentropy'):
    made = keras.Sequential([keras.Input((4,)), layers.Embedding(rows, 2), layers.Flatten(), layers.Dense(units)])
    made.compile('sgd', loss)
    return made
slices = tf.data.Dataset.from_tensor_slices
calls = []
def rows():
    for pair in zip(X, y):
        calls.append(1)
        yield pair
SPEC = (tf.TensorSpec((4,), tf.int64), tf.TensorSpec((), tf.int64))
with tf.io.TFRecordWriter('a.tfrec') as file:
    for _ in range(9):
        file.write(bytes(40))
pathlib.Path('bad.tfrec').write_bytes(pathlib.Path('a.tfrec').read_bytes().replace(bytes(40), b'x' * 40, 1))
pathlib.Path('bad.png').write_bytes(b'<html>')
"""
# It notes the state as the error leaves the cell, before gpudoctor has seen it, and again afterwards.
STATE = """
def state():
    files = {str(it): it.read_bytes().hex() for it in pathlib.Path().rglob('*') if it.is_file()}
    weights = [it.numpy().tobytes().hex() for it in model.weights]
    names = sorted((name, id(it)) for name, it in globals().items() if name[0] != '_' and name != 'before')
    seeds = random.getstate(), np.random.get_state()[1].tolist(), rng.bit_generator.state
    return hashlib.sha256(repr([files, weights, names, seeds, len(calls), X.tobytes()]).encode()).hexdigest()
"""
FAULTS = {
    "ids in arrays": ("model, data = net(rows=5), X", "model.fit(data, y, verbose=0)"),
    "ids in a shuffled pipeline": ("model, data = net(rows=5), slices((X, y)).shuffle(32).batch(8)", "model.fit(data)"),
    "labels behind a generator": (
        "model, data = net(units=2), tf.data.Dataset.from_generator(rows, output_signature=SPEC).batch(32)",
        "model.train_on_batch(*next(iter(data)))",
    ),
    "the loss": ("model, data = net(loss='categorical_crossentropy'), pd.DataFrame(X)", "model.fit(data, y)"),
    "a damaged record": ("model, data = net(), tf.data.TFRecordDataset(['a.tfrec', 'bad.tfrec'])", "list(data)"),
    "a bad image": (
        "model, data = net(), slices(['bad.png']).map(tf.io.read_file).map(tf.io.decode_png)",
        "list(data)",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_nothing_changes_and_nothing_is_kept(notebook, name):
    setup, failing = FAULTS[name]
    notebook.run(SETUP, STATE, setup)
    assert notebook.execute(f"try:\n    {failing}\nfinally:\n    before = state()").traceback
    assert notebook.last().cause != "unknown"
    assert notebook.value("state() == before")
    notebook.run("held = [weakref.ref(model), weakref.ref(data)]", "%gpudoctor free")
    notebook.run("del model, data\nX = X.copy()\nkeras.backend.clear_session()\ngc.collect();")
    assert notebook.value("[it() is None for it in held]") == [True, True]


def test_the_next_shuffle_and_random_draw_are_those_of_a_kernel_without_us(notebook):
    def what_follows():
        notebook.run(SETUP, "model, data = net(rows=5), slices((X, y)).shuffle(32).batch(32)\nheld = iter(data)")
        assert notebook.execute("for x, _ in data:\n    model(x)").traceback
        return notebook.value("[next(held)[1], next(iter(data))[1], tf.random.uniform([3])]")

    with_us = what_follows()
    assert notebook.last().confidence == "confirmed"
    notebook.run("%unload_ext gpudoctor")
    assert what_follows() == with_us


HOSTILE = """
touched = []
def touch(*args):
    touched.append(1)
    raise RuntimeError('touched')
hooks = dict.fromkeys(['__repr__', '__getattr__', '__len__', '__iter__', '__getitem__', '__eq__', '__bool__'], touch)
hooks.update(dict.fromkeys(['shape', 'dtype', 'layers', 'nbytes', '__class__'], property(touch)))
trap = type('Trap', (), hooks)()
traps = [trap]
def run(work, extra=trap):
    return work()
"""


@pytest.mark.parametrize(
    "failing",
    [
        *(f"{setup}\nrun(lambda: {failing}, trap)" for setup, failing in FAULTS.values()),
        "run(lambda: tf.matmul(X, X), traps)",
        "run(lambda: tf.ones((3_000_000, 3_000_000)), trap)",
        "run(lambda: tf.Session(trap, config=traps))",
    ],
    ids=[*FAULTS, "operands", "memory", "api"],
)
def test_hostile_objects_are_not_touched(notebook, failing):
    notebook.run(SETUP, HOSTILE)
    result = notebook.execute(failing)
    assert notebook.last() and "gpudoctor could not" not in result.stream("stderr")
    notebook.run("%gpudoctor", "net().fit(X, y, verbose=0);")
    assert notebook.value("len(touched)") == 0


NAME = "a'b\"c\\ <img src=x onerror=alert(1)>{0}$(x)\n#"


@pytest.mark.parametrize(
    ("cells", "check"),
    [
        (
            [
                f"df = pd.DataFrame({{{NAME!r}: [1.0, np.nan, 3.0], 'b': 1.0}})",
                "model = keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'mse')",
                "history = model.fit(df, np.ones(3), verbose=0)",
            ],
            "np.isfinite(history.history['loss']).all()",
        ),
        (
            [
                f"df = pd.DataFrame({{{NAME!r}: ['u', 'v', 'u'], 'b': 1.0}})",
                "model = keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'mse')",
                "history = model.fit(df, np.ones(3), verbose=0)",
            ],
            "np.isfinite(history.history['loss']).all()",
        ),
        (
            [
                f"paths = [{NAME!r} + '.png', 'good.png']\nopen(paths[0], 'w').write('<html>')",
                "tf.io.write_file(paths[1], tf.io.encode_png(np.zeros((2, 2, 3), 'uint8')))",
                "images = list(slices(paths).map(tf.io.read_file).map(tf.io.decode_png))",
            ],
            "len(images) == 1",
        ),
        (
            [
                f"paths = ['a.tfrec', {NAME!r} + '.tfrec']\npathlib.Path('bad.tfrec').rename(paths[1])",
                "records = list(tf.data.TFRecordDataset(paths))",
            ],
            "len(records) == 17",
        ),
    ],
    ids=["NaN column", "text column", "image", "record"],
)
def test_markup_quotes_and_newlines_in_names_stay_text(notebook, cells, check):
    notebook.run(SETUP, *cells[:-1])
    cards = notebook.execute(cells[-1]).shown("text/html")
    assert "&lt;img" in cards[0] and "<img" not in "".join(cards + notebook.run("%gpudoctor report").shown("text/html"))
    notebook.apply(notebook.last())
    assert notebook.value(f"bool({check})")


def test_a_layers_own_weights_property_is_not_run(notebook):
    layer = """
    calls = []
    class Counting(layers.Dense):
        weights = property(lambda self: calls.append(1) or layers.Dense.weights.fget(self))
        variables = property(lambda self: calls.append(1) or layers.Dense.variables.fget(self))
    def train():
        calls.clear()
        model = keras.Sequential([keras.Input((2,)), keras.Sequential([Counting(1)])])
        model.compile('sgd', 'mse')
        model.fit(np.full((2, 2), np.nan), np.ones(2), verbose=0)
        return model
    """
    notebook.run(layer, "model = train()", "with_us = len(calls)")
    assert notebook.last().cause == "model.nan"
    notebook.run("%unload_ext gpudoctor", "model = train()")
    assert notebook.value("len(calls) == with_us")


OVERRIDES = """
import traceback
from_us = []
def noting(name):
    def read(self):
        callers = (frame.f_globals.get('__name__', '') for frame, _ in traceback.walk_stack(None))
        from_us.extend({name for caller in callers if caller.startswith('gpudoctor.')})
        return getattr(layers.Dense, name).fget(self)
    return property(read)
Own = type('Own', (layers.Dense,), {name: noting(name) for name in ('weights', 'trainable_weights', 'variables')})
def net():
    return keras.Sequential([keras.Input((2,)), Own(1)])
X = np.ones((4, 2), 'float32')
"""
STEP = """
with tf.GradientTape() as tape:
    loss = tf.reduce_mean(model(X))
slopes = tape.gradient(loss, {0}.trainable_weights)
keras.optimizers.SGD().apply_gradients(zip(slopes, {0}.trainable_weights))
"""


@pytest.mark.parametrize(
    ("setup", "failing", "said"),
    [
        ("model = net()\nother = net()", STEP.format("other"), "comes from `model`"),
        ("model = net()\nmodel.trainable = False", STEP.format("model"), "is frozen"),
        ("model = net()\nmodel.trainable = False\nmodel.layers[0].trainable = True", STEP.format("model"), "is frozen"),
        (
            "strategy = tf.distribute.MirroredStrategy(['CPU:0'])\nmodel = net()",
            "with strategy.scope():\n    model.compile('adam', 'mse')\n    model.fit(X, X[:, 0], verbose=0)",
            "`model` were made outside",
        ),
    ],
    ids=["another model", "frozen", "frozen around a trainable layer", "strategy"],
)
def test_no_cause_runs_a_layers_own_list_of_weights(notebook, setup, failing, said):
    if said == "is frozen" and not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 takes an empty list of gradients")
    assert said in notebook.diagnose(OVERRIDES, setup, failing).headline
    assert notebook.value("from_us") == []
