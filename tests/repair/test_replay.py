from types import SimpleNamespace

import pytest
from scripted import Script, statements

from gpudoctor.source.changes import Insert

HUB = SimpleNamespace(get_file=abs)
NEED = "def need(n):\n    assert n == 9\n    return n"


def test_only_what_depends_on_the_change_is_replayed():
    script = Script(
        NEED,
        "N = 3\nother = [1]",
        "twice = [N * 2]\nunrelated = other + [2]",
        "print(N)",
        "a = 1\nb = need(N), twice\nc = unrelated",
    )
    fix = script.set("need", "9")
    assert statements(fix) == "N = 9\ntwice = [N * 2]\nb = need(N), twice\nc = unrelated"
    assert [(it.cell, it.old, it.new) for it in fix.edits] == [(2, "N = 3\nother = [1]", "N = 9\nother = [1]")]


def test_one_setting_does_not_make_the_others_stale():
    script = Script(
        NEED,
        "class CFG:\n    n = 3\n    k = 1",
        "def build(cfg):\n    return list([cfg.k])",
        "a = [CFG.k]\nb = build(CFG)",
        "need(CFG.n), a, b",
    )
    assert statements(script.set("need", "9")) == "CFG.n = 9\nneed(CFG.n), a, b"


def test_a_name_that_was_rebound_from_itself_starts_over():
    script = Script(NEED, "ds = [1]\nds = ds + [2]", "ds = ds + [abs(3)]\nds = ds + [4]", "need(ds[2])")
    script.apply(script.set("abs", "9"))
    assert script.namespace["ds"] == [1, 2, 9, 4]


def test_an_object_that_was_added_to_is_built_again():
    script = Script(NEED, "model = []\nmodel.append(1)\nmodel.append(abs(3))\nmodel.append(4)", "need(model[1])")
    script.apply(script.set("abs", "9"))
    assert script.namespace["model"] == [1, 9, 4]


def test_a_failed_loop_starts_with_its_counters_reset():
    script = Script(
        NEED, "N = 3", "seen, log = 0, []", "for i in range(3):\n    seen += 1\n    log.append(i)\n    i and need(N)"
    )
    script.apply(script.set("need", "9"))
    assert (script.namespace["seen"], script.namespace["log"]) == (3, [0, 1, 2])


def test_cells_that_ran_twice_or_failed_or_out_of_order():
    script = Script(NEED, "N = 1", "M = N", "N = 3", "M = N", "M = missing\nN = 7", "need(M)")
    fix = script.set("need", "9")
    assert (statements(fix), fix.edits[0].cell) == ("N = 9\nM = N\nneed(M)", 4)


def test_magics_are_kept_in_the_failed_cell_and_not_repeated_from_earlier_ones():
    script = Script(
        NEED,
        "!wget a \\\n  b\nN = 3\nfiles = !ls\n%matplotlib inline",
        "!echo before\nneed(N)\n!echo after ✓\nif N:\n    !echo inside",
    )
    fix = script.set("need", "9")
    assert statements(fix) == "N = 9\nneed(N)\n!echo after ✓\nif N:\n    !echo inside"


def test_writes_downloads_and_training_are_never_repeated(tmp_path):
    script = Script(
        NEED,
        f"N = 3\nnet.train_on_batch(N)\nopen({str(tmp_path / 'out')!r}, 'w').write(str(N))\nhub.get_file(N)",
        "need(N), net",
        net=SimpleNamespace(train_on_batch=abs),
        hub=HUB,
    )
    fix = script.set("need", "9")
    assert statements(fix) == "N = 9\nneed(N), net"
    assert fix.consequences == (
        "does not repeat cell [2], line 2, which trains",
        "does not repeat cell [2], line 3, which writes files",
        "does not repeat cell [2], line 4, which downloads",
    )


def test_a_change_that_needs_a_download_repeated_is_an_edit_and_a_restart():
    script = Script(NEED, "data = hub.get_file(abs(3))", "need(data)", hub=HUB)
    fix = script.set("abs", "9")
    assert (fix.code, fix.edits[0].new) == ("", "data = hub.get_file(abs(9))")
    assert "Restart and Run All" in fix.runs and "cell [2], line 1, which downloads" in fix.runs


def test_derived_numbers_are_refreshed_even_if_the_failed_cell_does_not_use_them():
    script = Script(NEED, "N = 3\nsteps = 90 // N\nold = N\nold = 0", "need(N)")
    assert statements(script.set("need", "9")) == "N = 9\nsteps = 90 // N\nneed(N)"


def test_inserted_code_flows_on_and_imports_what_it_needs():
    script = Script(NEED, "files = [3]\nfirst = files[0]", "need(first)")
    code = script.code
    fix = code.fix("title", Insert("files = [math.floor(9.5)]", after=code.binding("files").statement))
    assert statements(fix) == "import math\nfiles = [math.floor(9.5)]\nfirst = files[0]\nneed(first)"
    script.apply(fix)


def test_a_long_history_is_no_obstacle():
    script = Script(
        NEED, "N = 3", *[f"v{index} = {index}" for index in range(500)], "x = 0", *["x = x + 1"] * 1500, "need(N), x"
    )
    assert statements(script.set("need", "9")) == "N = 9\nneed(N), x"


def test_a_rebuilt_model_keeps_its_trained_weights_and_compile_settings(notebook):
    found = notebook.diagnose(
        "X, y = rng.integers(0, 10, (16, 3)), rng.random(16)\nROWS = 10",
        """
        model = keras.Sequential()
        model.add(layers.Embedding(ROWS, 2))
        model.add(layers.GlobalAveragePooling1D())
        model.add(layers.Dense(1))
        optimizer = keras.optimizers.SGD(0.0)
        model.compile(optimizer, 'mse', metrics=['mae'])
        model.fit(X, y, verbose=0)
        before = model.predict(X, verbose=0)
        """,
        "more = X + 2\nhistory = model.fit(more, y, verbose=0)",
    )
    assert "trained weights are kept" in found.fixes[0].consequences[0]
    assert found.fixes[0].code.count(".fit(") == 1
    notebook.apply(found)
    assert notebook.value("[np.allclose(model.predict(X, verbose=0), before), 'mae' in history.history]") == [
        True,
        True,
    ]


def test_making_an_object_does_not_count_as_running_its_methods():
    script = Script(
        NEED,
        "class Gan:\n    def __init__(self, n): self.n = n\n    def train_step(self): self.opt.apply_gradients()",
        "gan = Gan(3)",
        "need(gan.n)",
    )
    assert statements(script.set("Gan", "9")) == "gan = Gan(9)\nneed(gan.n)"


def test_a_tape_that_was_used_up_is_recorded_again():
    script = Script(
        NEED,
        "class Tape:\n    uses = 0\n    def gradient(self, n):\n        self.uses += 1\n        return n",
        "tape = Tape()",
        "g = tape.gradient(3)",
        "need(g)",
    )
    assert statements(script.set("gradient", "9")) == "tape = Tape()\ng = tape.gradient(9)\nneed(g)"


def test_repaired_validation_data_is_really_used(notebook):
    found = notebook.diagnose(
        "with tf.io.TFRecordWriter('valid.tfrec', 'GZIP') as file:\n    file.write(b'x')",
        "valid = tf.data.TFRecordDataset('valid.tfrec').map(lambda _: ([[1.0]], [1.0]))",
        "model = keras.Sequential([layers.Dense(1)])\nmodel.compile('sgd', 'mse')",
        "history = model.fit(np.ones((2, 1)), np.ones(2), validation_data=valid, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("'val_loss' in history.history")


def test_a_model_that_was_built_by_the_failed_trace_is_made_again(notebook):
    found = notebook.diagnose(
        "def batches():\n    while True:\n        yield np.ones((3, 2)), np.eye(3)",
        "model = keras.Sequential([layers.Dense(3, activation='softmax')])",
        "model.compile('adam', 'sparse_categorical_crossentropy')",
        "history = model.fit(batches(), steps_per_epoch=2, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("np.isfinite(history.history['loss']).all()")


def test_a_subclassed_model_keeps_its_training(notebook):
    found = notebook.diagnose(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.table = layers.Embedding(3, 1)
            def call(self, x):
                return self.table(x)
        model = Net()
        model.compile('sgd', 'mse')
        model.fit(np.arange(3), np.ones(3), verbose=0)
        """,
        "unseen = np.arange(9)\nmodel.predict(unseen, verbose=0)",
    )
    before = notebook.value("model.table.embeddings")
    notebook.apply(found)
    assert notebook.value("[model.table.input_dim, model.table.embeddings[:3]]") == [9, before]


def test_a_fix_says_when_it_takes_one_of_the_users_names():
    code = Script(NEED, "rows, n = 1, 3", "need(n)").code
    fix = code.fix("title", Insert(f"rows = 3\n{code.new_name('rows')} = 0\nn = n * rows"))
    assert (fix.consequences, "rows_2 = 0" in fix.code) == (("gives `rows` a new value",), True)


def test_a_cell_that_was_run_again_is_not_replayed_for_its_old_value():
    script = Script(NEED, "pool = 1", "made = [pool, abs(3)]", "pool = 1", "need(made[1]), pool")
    assert statements(script.set("abs", "9")) == "made = [pool, abs(9)]\nneed(made[1]), pool"


def test_a_constant_that_the_data_was_drawn_from_is_left_alone():
    script = Script(NEED, "import numpy as np\nN = 3\ndata = np.random.rand(N)", "need(N), data")
    assert statements(script.set("need", "9")) == "need(9), data"


@pytest.mark.parametrize(
    ("splitter", "is_drawn_again"),
    [
        ("ShuffleSplit(1)", True),
        ("RepeatedKFold()", True),
        ("KFold(shuffle=True, random_state=None)", True),
        ("KFold(shuffle=True); np.random.seed(None)", True),
        ("ShuffleSplit(1, random_state=0)", False),
        ("KFold()", False),
    ],
)
def test_a_split_without_a_seed_is_known_to_give_other_rows(splitter, is_drawn_again):
    pytest.importorskip("sklearn")
    script = Script(
        NEED,
        "import numpy as np\nfrom sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit",
        f"splitter = {splitter}",
        "X = np.arange(20) * abs(3)\ntrain, test = next(splitter.split(X))",
        "need(X[1]), train",
    )
    said = script.set("abs", "9").consequences
    assert any("at random again" in consequence for consequence in said) == is_drawn_again
