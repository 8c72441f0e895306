"""Applying a fix in a real kernel: what it keeps, when it refuses, and how it is taken back."""

import pytest

DATA = "X, y = rng.random((24, 4)).astype('float32'), np.arange(24) % 4\nepochs = []"
COUNT = "count = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: epochs.append(1))"
BUILD = """
model = keras.Sequential([keras.Input((4,)), layers.Dense(3, activation='softmax')])
model.compile('adam', 'sparse_categorical_crossentropy')"""
FIT = "history = model.fit(X, y, verbose=0)"
SMALL = "keras.Sequential([keras.Input((4,)), layers.Dense(1)])"


def refusal(notebook, code):
    result = notebook.execute(code)
    assert not result.ok and result.reply["ename"] == "UsageError"
    return result.reply["evalue"]


def test_a_second_fix_edits_the_users_cells_as_the_first_left_them(notebook):
    # The check before the first fix cannot see through an iterator, nor below through `np.add`.
    cells = [DATA, BUILD, f"{FIT}\nbest = model.predict(next(iter(X)), verbose=0).max()"]
    first = notebook.diagnose(*cells)
    second = notebook.diagnose(first.fixes[0].code)
    assert "Tried" not in second.text and (second.failed_at.cell, second.failed_at.line) == (first.failed_at.cell, 2)
    assert second.fixes[0].edits[0].old == cells[2] and ".fit(" not in second.fixes[0].code
    notebook.apply(second)
    assert notebook.value("[model.output_shape[1], int(model.optimizer.iterations), best > 0]") == [4, 1, True]


def test_another_fault_of_the_same_cause_gets_its_own_fix(notebook):
    first = notebook.diagnose(DATA, BUILD, f"{FIT}\nmore = model.fit(X, np.add(y, 1), verbose=0)")
    second = notebook.diagnose(first.fixes[0].code)
    assert second.cause == first.cause and "Tried" not in second.text
    assert second.fixes[0].edits[0].old == first.fixes[0].edits[0].new
    notebook.apply(second)


def test_undo_restores_variables_weights_and_the_optimizer_and_offers_the_fix_again(notebook):
    found = notebook.diagnose(
        DATA, BUILD, "model.fit(X, y % 3, verbose=0)", "X *= 2\nmodel.fit(X, y % 3, epoch=2)\nX += 1\nnew = 1"
    )
    state = "[id(model), model.get_weights(), int(model.optimizer.iterations), X, 'new' in globals()]"
    before = notebook.value(state)
    for _ in range(2):
        notebook.apply(found)
        assert notebook.value(state) != before
        assert "Took back" in "".join(notebook.run("%gpudoctor undo").shown())
        assert notebook.value(state) == before
    assert "no fix to take back" in refusal(notebook, "%gpudoctor undo")


def test_undo_keeps_later_work(notebook):
    notebook.apply(notebook.diagnose(DATA, BUILD, FIT))
    notebook.run("model.fit(X, y, verbose=0)")
    assert "`model`" in refusal(notebook, "%gpudoctor undo")


def test_a_fix_that_fails_before_it_trains_is_taken_back(notebook):
    found = notebook.diagnose(
        DATA,
        "def check(units):\n    assert units == 3\n    return units",
        BUILD.replace("Dense(3", "Dense(N").replace("model =", "N = 3\nok = check(N)\nmodel ="),
        FIT,
    )
    before = notebook.value("[id(model), N]")
    result = notebook.execute(found.fixes[0].code)
    assert "AssertionError" in result.traceback and "Took back" in "".join(result.shown())
    assert notebook.value("[id(model), N]") == before and "so it was taken back" in notebook.last().text


def test_it_runs_once_and_only_in_its_own_kernel(notebook, start_kernel):
    found = notebook.diagnose(DATA, BUILD, FIT)
    notebook.apply(found)
    assert "has run already" in notebook.apply(found).stream()
    assert notebook.value("int(model.optimizer.iterations)") == 1
    other = start_kernel()
    click = f"__import__('gpudoctor')._click('apply', {found.fixes[0].code.split()[2]!r})"
    assert "Run the cells above" in other.run(click).stream()
    assert "Run the cells above" in other.run("%load_ext gpudoctor", found.fixes[0].code).stream()


@pytest.mark.parametrize(
    ("meanwhile", "says"),
    [(f"model = {SMALL}", "`model` another value"), (BUILD, "run again"), ("model.fit(X, y % 3, verbose=0)", "since")],
)
def test_an_old_card_refuses(notebook, meanwhile, says):
    found = notebook.diagnose(DATA, BUILD, FIT)
    notebook.run(meanwhile)
    before = notebook.value("id(model)")
    assert says in refusal(notebook, found.fixes[0].code) and notebook.value("id(model)") == before


def test_a_setting_changed_since_the_card_is_used(notebook):
    found = notebook.diagnose(DATA + "\nEPOCHS = 1", BUILD, "history = model.fit(X, y, epochs=EPOCHS, verbose=0)")
    notebook.run("EPOCHS = 3")
    notebook.apply(found)
    assert notebook.value("[EPOCHS, len(history.epoch)]") == [3, 3]


def test_a_changed_fix_cell_is_refused(notebook):
    found = notebook.diagnose(DATA, BUILD, FIT)
    assert "no longer the fix" in refusal(notebook, found.fixes[0].code.replace("verbose=0", "epochs=2"))


FOLD = f"""
    model = {SMALL}
    model.compile('sgd', 'mse')
    run = model.fit(X[rows], y[rows], epochs=2, callbacks=[count], verbose=0)
    open('log.txt', 'a').write('x')
    """
FOLDS = "enumerate(np.array_split(np.arange(24), 3))"


@pytest.mark.parametrize(
    "cell",
    [
        f"scores = []\nfor k, rows in {FOLDS}:{FOLD}scores.append(run.history['los'][-1])",
        (
            "scores = []\n"
            f"for k, rows in {FOLDS}:{FOLD}scores.append(run.history['loss'][-1] if k < 2 else run.history['los'][-1])"
        ),
        (
            f"def fold(rows):{FOLD}return run.history['los'][-1]\nscores = []\nfor k, rows in {FOLDS}:\n"
            "    scores.append(fold(rows))"
        ),
        f"def fold(rows):{FOLD}return run.history['los'][-1]\n"
        f"def folds():\n    out = []\n    for k, rows in {FOLDS}:\n        score = fold(rows)\n"
        "        out.append(score)\n    return out\n"
        "scores = folds()",
    ],
    ids=["first fold", "last fold", "helper in a loop", "loop in a helper"],
)
def test_it_goes_on_after_finished_training(notebook, cell):
    found = notebook.diagnose(DATA, COUNT, cell)
    assert "goes on from line" in found.fixes[0].runs
    notebook.apply(found)
    assert notebook.value("[len(scores), len(epochs), open('log.txt').read()]") == [3, 6, "xxx"]


def test_training_that_cannot_be_rescued_has_its_price_stated(notebook):
    helper = (
        f"def fold(rows):\n    model = {SMALL}\n    model.compile('sgd', 'mse')\n"
        "    run = model.fit(X[rows], y[rows], verbose=0)\n    return run.history['los']"
    )
    found = notebook.diagnose(DATA, helper, "scores = [fold(rows) for rows in ([0, 1], [2, 3])]")
    assert "starts the training in cell" in found.fixes[0].consequences[0]


def test_weights_stay_with_their_layers_through_two_fixes(notebook):
    found = notebook.diagnose(
        "ids = np.arange(12).reshape(6, 2) % 5",
        "model = keras.Sequential([keras.Input((2,)), layers.Embedding(5, 2), layers.Flatten(), layers.Dense(1)])",
        "model.compile('sgd', 'mse')\nmodel.fit(ids, np.ones(6), verbose=0)\nbefore = model.predict(ids, verbose=0)",
        "more = ids + 2\nmodel.predict(more, verbose=0)",
    )
    before = notebook.value("before")
    notebook.apply(found)
    notebook.apply(notebook.diagnose("most = ids + 5\nmodel.predict(most, verbose=0)"))
    assert notebook.value("[model.layers[0].input_dim, model.predict(ids, verbose=0)]") == [10, before]


def test_a_split_that_was_trained_on_is_not_drawn_again(notebook):
    found = notebook.diagnose(
        (
            "pool = rng.random((24, 4)).astype('float32')\npool[3, 1] = np.nan\n"
            "order = np.random.permutation(len(pool))\ntrain, test = pool[order[:12]], pool[order[12:]]"
        ),
        f"first = {SMALL}\nfirst.compile('sgd', 'mse')\nfirst.fit(np.nan_to_num(train), np.ones(12), verbose=0)",
        "both = np.concatenate([train, test])\ntf.debugging.check_numerics(both, 'both')",
    )
    assert all(not fix.code or "permutation" not in fix.code for fix in found.fixes)


def test_the_checkpoint_of_the_faulty_run_stays_and_loads_follow_the_new_one(notebook):
    notebook.run(
        DATA
        + (
            f"\nmodel = {SMALL.replace('Dense(1', 'Dense(1, activation=' + repr('softmax'))}\n"
            "model.compile('sgd', 'binary_crossentropy')"
        ),
        "model.fit(X, y % 2, callbacks=[keras.callbacks.ModelCheckpoint('a.keras')], verbose=0)\n"
        "loaded = keras.models.load_model('a.keras')\nmodel.load_weights('a.keras')",
    )
    saved = (notebook.folder / "a.keras").read_bytes()
    assert "`a-fixed.keras`" in "".join(notebook.apply(notebook.last()).shown())
    assert (notebook.folder / "a.keras").read_bytes() == saved
    assert notebook.value("loaded.layers[-1].activation.__name__") == "sigmoid"


@pytest.mark.parametrize(
    ("imports", "build"), [("import nets", "nets.build()"), ("from nets import build as make", "make()")]
)
def test_a_setting_in_a_writefile_cell(notebook, imports, build):
    module = (
        "%%writefile nets.py\nfrom tensorflow import keras\nCLASSES = 3\n\ndef build():\n"
        "    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(CLASSES, activation='softmax')])"
    )
    fresh = "import sys, importlib\nsys.modules.pop('nets', None)\nimportlib.invalidate_caches()"
    found = notebook.diagnose(DATA, module, fresh, imports, f"model = {build}\n{BUILD.splitlines()[-1]}", FIT)
    assert [edit.new for edit in found.fixes[0].edits] == [module.replace("= 3", "= 4")]
    notebook.apply(found)
    assert notebook.value("model.output_shape[1]") == 4 and "= 4" in (notebook.folder / "nets.py").read_text()
    notebook.run("%gpudoctor undo")
    assert notebook.value("sys.modules['nets'].CLASSES") == 3 and "= 3" in (notebook.folder / "nets.py").read_text()


def test_a_constant_corrected_by_hand_needs_the_model_built_again(notebook):
    found = notebook.diagnose(DATA, "N = 3", BUILD.replace("Dense(3", "Dense(N"), "N = 4", FIT)
    assert "`model` was made before `N` was changed" in found.text
    notebook.apply(found)
    assert notebook.value("[N, model.output_shape[1]]") == [4, 4]


def test_a_helper_edited_in_its_cell_keeps_its_new_text(notebook):
    helper = (
        "def build():\n    return keras.Sequential([keras.Input((4,)), layers.Dense({}), layers.Dense({}, 'softmax')])"
    )
    notebook.run(DATA)
    notebook.execute(helper.format(2, 3), cell_id="helper")
    notebook.run(f"model = build()\n{BUILD.splitlines()[-1]}")
    notebook.execute(helper.format(7, 4), cell_id="helper")
    found = notebook.diagnose(FIT)
    notebook.apply(found)
    assert not found.fixes[0].edits and notebook.value("[each.units for each in model.layers]") == [7, 4]


def test_a_program_can_run_a_fix(notebook):
    notebook.diagnose(DATA, BUILD, FIT)
    notebook.run("import gpudoctor\nget_ipython().run_cell(gpudoctor.last().fixes[0].code).raise_error()")
    assert notebook.value("[model.output_shape[1], len(history.epoch)]") == [4, 1]


@pytest.mark.parametrize("loop", ["for method in {}:", "METHODS = {}\nfor method in METHODS:"])
def test_one_item_of_a_sweep_is_corrected_in_its_list(notebook, loop):
    body = f"\n    model = {SMALL}\n    model.compile(method, 'mse')\n    model.fit(X, y, callbacks=[count], verbose=0)"
    found = notebook.diagnose(DATA, COUNT, loop.format(["sgd", "rmsprob", "adam"]) + body)
    assert found.fixes[0].edits[0].new == loop.format(["sgd", "rmsprop", "adam"]) + body
    if loop.startswith("for"):
        notebook.apply(found)
        assert notebook.value("len(epochs)") == 3


def test_a_fix_refuses_when_a_file_that_it_leaves_out_has_been_replaced(notebook):
    write = "tf.io.write_file({!r}, tf.io.encode_png(tf.zeros((4, 4, 3), tf.uint8)))"
    found = notebook.diagnose(
        write.format("a.png") + "\ntf.io.write_file('b.png', '')\npaths = ['a.png', 'b.png']",
        "ds = tf.data.Dataset.from_tensor_slices(paths).map(lambda path: tf.io.decode_png(tf.io.read_file(path)))",
        "images = list(ds)",
    )
    notebook.run(write.format("b.png"))
    assert "`b.png` has changed since" in refusal(notebook, found.fixes[0].code)
