"""Each fault that raises nothing, and its healthy twin. `jit_compile=True` is what Keras 3 does on a GPU."""

import fake_nvml
import pytest

DATA = """
import pandas as pd
X, y = rng.random((24, 3)).astype('float32'), np.arange(24) % 3
def net(units, activation, loss, **options):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(units, activation=activation, name='head')])
    model.compile('sgd', loss, **options)
    return model
"""
SPARSE = "'softmax', 'sparse_categorical_crossentropy', jit_compile=True"
FIT = "history = model.fit(X, y, epochs=2, verbose=0)"
BATCHES = "ds = tf.data.Dataset.from_tensor_slices((X, y)).batch(8)\nmodel = net(1, None, 'mse')"

# The cause, words of its headline, the cells with a {}, and what stands there when broken and when healthy.
FAULTS = {
    "labels past the units": ("model.label-out-of-range", "0 to 2", [f"model = net({{}}, {SPARSE})", FIT], "2", "3"),
    "labels from 1, in a functional model whose History is dropped": (
        "model.label-out-of-range",
        "1 to 3",
        [
            "y = y + {}\ninputs = keras.Input((3,))\nout = layers.Dense(3, activation='softmax')(inputs)",
            "model = keras.Model(inputs, out)",
            "model.compile('sgd', 'sparse_categorical_crossentropy', jit_compile=True)",
            "model.fit(X, y, verbose=0);",
        ],
        "1",
        "0",
    ),
    "a function that keeps nothing": (
        "model.label-out-of-range",
        "2 units",
        [f"def run(n):\n    local = net(n, {SPARSE})\n    local.fit(X, y, verbose=0)", "run({})"],
        "2",
        "3",
    ),
    "NaN in a column": (
        "model.nan",
        "`age` of `X`",
        [
            "X = pd.DataFrame(X, columns=['fare', 'age', 'deck'])\nX.loc[5, 'age'] = {}\nmodel = net(1, None, 'mse')",
            f"%%time\n{FIT}",
        ],
        "np.nan",
        "0.5",
    ),
    "ids past the table": (
        "model.index-out-of-range",
        "ids up to 23",
        [
            "X = np.arange(24)[:, None]\nmodel = keras.Sequential([layers.Embedding({}, 1), layers.Flatten()])",
            "model.compile('sgd', 'mse', jit_compile=True)",
            FIT,
        ],
        "20",
        "24",
    ),
    "too many steps": (
        "data.exhausted",
        "3 batches",
        [BATCHES, "history = model.fit(ds, steps_per_epoch={}, epochs=2, verbose=0)"],
        "5",
        "3",
    ),
    "a softmax over one unit": (
        "model.loss-mismatch",
        "always 1",
        ["y = y % 2\nmodel = net(1, '{}', 'binary_crossentropy')", FIT],
        "softmax",
        "sigmoid",
    ),
    "three classes under a binary loss": (
        "model.loss-mismatch",
        "0, 1 and 2",
        ["y = y % {}\nmodel = net(1, 'sigmoid', 'binary_crossentropy')", FIT],
        "3",
        "2",
    ),
    "labels 1 and 2 under a binary loss": (
        "model.loss-mismatch",
        "1 and 2",
        ["y = y % 2 + {}\nmodel = net(1, 'sigmoid', 'binary_crossentropy')", FIT],
        "1",
        "0",
    ),
    "a device that does not exist": (
        "device.not-present",
        "GPU:4",
        ["tf.config.set_soft_device_placement(True)\nDEVICE = '{}'", "with tf.device(DEVICE):\n    z = tf.ones(2) * 2"],
        "/gpu:4",
        "/cpu:0",
    ),
}


def cards(result):
    return [it["data"]["text/plain"] for it in result.outputs("display_data") if "text/html" in it["data"]]


def run(notebook, cells, value):
    return notebook.run(DATA, *(cell.replace("{}", value) for cell in cells))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gets_a_card_and_its_fix_ends_it(notebook, name):
    cause, words, cells, broken, _ = FAULTS[name]
    (card,) = cards(run(notebook, cells, broken))
    found = notebook.last()
    assert (found.cause, found.trigger) == (cause, "silent")
    assert words in found.headline and found.headline in card
    notebook.run("%reload_ext gpudoctor")
    assert found.fixes[0].kind == "repair" and not cards(notebook.apply(found))


@pytest.mark.parametrize("name", FAULTS)
def test_its_healthy_twin_gets_none(notebook, name):
    _, _, cells, _, healthy = FAULTS[name]
    assert not cards(run(notebook, cells, healthy)) and notebook.last() is None


def test_each_faulty_run_gets_a_card_and_a_setting_turns_it_off(notebook):
    cell = "net(1, 'softmax', 'binary_crossentropy').fit(X, y % 2, verbose=0);"
    notebook.run(DATA, "%config GPUDoctor.silent_faults = False")
    try:
        assert not cards(notebook.run(cell))
    finally:
        notebook.run("%config GPUDoctor.silent_faults = True")
    assert [len(cards(notebook.run(it))) for it in (cell, cell, "import time; time.sleep(0.1)")] == [1, 1, 0]


def test_a_generator_that_runs_out(notebook):
    notebook.run(DATA, "model = net(1, None, 'mse')\nfew = ((X, y) for _ in range(4))")
    notebook.execute("model.fit(few, steps_per_epoch=9, verbose=0)")
    assert notebook.last().headline == "`few` ran out before the 9 steps that `fit` asked for"


def test_no_data_at_all(notebook):
    notebook.run(DATA, BATCHES, "rest = ds.skip(20)")
    notebook.execute("model.fit(rest, verbose=0)")  # some releases raise, and others return
    found = notebook.last()
    assert found.cause == "data.exhausted" and "skip(20)" in found.text


def test_nan_from_clean_data_gets_a_cell_that_finds_the_op(notebook):
    notebook.run(DATA, "model = net(1, None, lambda t, p: tf.math.acosh(-p * p))", FIT)
    found = notebook.last()
    assert (found.cause, found.fixes[-1].kind) == ("model.nan", "investigate")
    assert "Acosh" in notebook.execute(found.fixes[-1].code).traceback


@pytest.mark.parametrize(("visible", "expected"), [("0", 1), ("-1", 0)])
def test_a_gpu_that_goes_unused_unless_the_user_hid_it(notebook, visible, expected):
    notebook.run(DATA, "model = net(1, None, 'mse')", f"%env CUDA_VISIBLE_DEVICES={visible}")
    try:
        with fake_nvml.installed_in(notebook, fake_nvml.gpu()):
            shown = cards(notebook.run(FIT)) + cards(notebook.run(FIT))
    finally:
        notebook.run("del __import__('os').environ['CUDA_VISIBLE_DEVICES']")
    assert ["trained on the CPU, although this machine has a Tesla T4" in it for it in shown] == [True] * expected
