"""Each `fit`, `evaluate` and `predict` is judged by its own facts, wherever it ran."""

import pytest

DATA = """
X, y = rng.random((24, 3)).astype('float32'), np.arange(24) % 2
X_new = rng.random((6, 3)).astype('float32')
X_new[2, 1] = np.nan
def net(*stack, loss='mse', optimizer='sgd', **options):
    model = keras.Sequential([keras.Input((3,)), *stack, layers.Dense(1, name='head')])
    model.compile(optimizer, loss, **options)
    return model
"""
FIT = "history = model.fit(X, y, epochs=2, verbose=0)"
IS_SOUND = "bool(np.isfinite(history.history['loss']).all() and np.isfinite(model.get_weights()[0]).all())"


def card_after(notebook, *cells):
    notebook.run(DATA, *cells)
    found = notebook.last()
    assert found and found.trigger == "silent"
    return found


@pytest.mark.parametrize(
    ("cell", "symptom", "check"),
    [
        (
            "history = model.fit(X, y, validation_data=(X_new, y[:6]), verbose=0)",
            "its `val_loss` ended at nan",
            "history.history['val_loss']",
        ),
        ("score = model.evaluate(X_new, y[:6], verbose=0)", "`evaluate` raised nothing", "score"),
        ("answers = model.predict(X_new, verbose=0)", "its result holds NaN", "answers"),
    ],
    ids=["validation", "evaluate", "predict"],
)
def test_nan_in_held_out_data(notebook, cell, symptom, check):
    found = card_after(notebook, "model = net()", FIT, cell)
    assert found.cause == "model.nan" and "of `X_new` holds 1 NaN" in found.headline and symptom in found.text
    notebook.apply(found)
    assert notebook.value(f"bool(np.isfinite({check}).all())")


def test_nan_that_only_the_weights_show(notebook):
    hiding = "layers.Dense(2, name='first'), layers.Lambda(lambda x: tf.where(x > 0, x, 0.0))"
    found = card_after(notebook, "X[3, 0] = np.nan", f"model = net({hiding})", FIT)
    assert "NaN in the weights of `first`" in found.text and "of `X`" in found.headline
    notebook.apply(found)
    assert notebook.value(IS_SOUND)


def test_weights_that_were_nan_already_are_not_taken_for_divergence(notebook):
    card_after(notebook, "X[3, 0] = np.nan", "model = net()", FIT)
    notebook.run("X = np.nan_to_num(X)", FIT)
    found = notebook.last()
    assert (
        found.headline == "The weights of `model` were NaN before this call began" and "not clipped" not in found.text
    )
    notebook.apply(found)
    assert notebook.value(IS_SOUND)


@pytest.mark.parametrize("optimizer", ["'sgd'", "keras.optimizers.SGD(0.01)"])
def test_divergence_however_the_optimizer_is_given(notebook, optimizer):
    made = f"model = keras.Sequential([keras.Input((3,)), layers.Dense(1)])\nmodel.compile({optimizer}, 'mse')"
    found = card_after(notebook, "X = X * 1e4", made, "history = model.fit(X, y, epochs=12, verbose=0)")
    assert "not clipped" in found.text
    notebook.apply(found)
    assert notebook.value(IS_SOUND)


def test_a_fix_that_still_ends_in_nan_gets_a_card(notebook):
    made = "model = net(loss=lambda t, p: tf.math.acosh(-p * p), optimizer=keras.optimizers.SGD(0.01))"
    found = card_after(notebook, made, FIT)
    assert any("NaN" in card for card in notebook.apply(found).shown())


def test_a_fold_is_judged_by_its_own_rows(notebook):
    loop = """
    scores = []
    for rows in (slice(0, 12), slice(12, 24)):
        X_fold, y_fold = X[rows], y[rows]
        model = net()
        scores += model.fit(X_fold, y_fold, verbose=0).history['loss']
    """
    found = card_after(notebook, "X[3, 0] = np.nan", loop)
    assert "holds 1 NaN" in found.headline and found.failed_at.line == 5
    notebook.apply(found)
    assert notebook.value("np.isfinite(scores)") == [True, True]


def test_a_helper_that_keeps_nothing(notebook):
    helper = "def score(rows, labels):\n    return net().fit(rows, labels, verbose=0).history['loss'][0]"
    found = card_after(notebook, helper, "result = score(X_new, y[:6])")
    assert "`X_new` holds 1 NaN" in found.headline and found.failed_at.line == 2


def test_data_that_was_changed_afterwards_is_described_as_it_was(notebook):
    found = card_after(notebook, "X[3, 0] = np.nan\nmodel = net()", f"{FIT}\nX[3, 0] = 0")
    assert "of `X` holds 1 NaN" in found.headline and not found.fixes


@pytest.mark.parametrize(
    "cell",
    [
        f"{FIT}\nbest = np.nanargmin(history.history['loss'])\ndone = True",
        f"for _ in range(2):\n    model = net()\n    {FIT}\n    np.nanargmin(history.history['loss'])\ndone = True",
    ],
    ids=["a later line", "the same loop"],
)
def test_an_error_that_follows_from_it(notebook, cell):
    found = notebook.diagnose(DATA, "X[3, 0] = np.nan\nmodel = net()", cell)
    assert (found.cause, found.trigger) == ("model.nan", "silent")
    notebook.apply(found)
    assert notebook.value(f"done and {IS_SOUND}")


def test_a_later_error_with_a_cause_of_its_own_comes_last(notebook):
    notebook.run(DATA, "X[3, 0] = np.nan\nmodel = net()")
    cards = notebook.execute(f"{FIT}\nmodel.predict(X[:, :2])").shown()
    assert "1 NaN" in cards[0] and notebook.last().cause == "model.input-shape"


def test_ids_past_the_table_in_predict(notebook):
    made = "model = net(layers.Embedding(5, 1), layers.Flatten(), jit_compile=True)\nids = np.full((4, 3), 9)"
    found = card_after(notebook, made, FIT, "model.predict(ids, verbose=0);")
    assert found.cause == "model.index-out-of-range" and "`ids` holds ids up to 9" in found.headline


def test_validation_labels_that_are_not_0_and_1(notebook):
    cell = "net(loss='binary_crossentropy').fit(X, y, validation_data=(X, y_val), verbose=0);"
    found = card_after(notebook, "y_val = y + 1", cell)
    assert "`y_val` holds the classes 1 and 2" in found.headline and not found.fixes


def test_keras_imported_in_the_cell_that_trains_and_left_as_it_was(start_kernel):
    kernel = start_kernel()
    kernel.run("%load_ext gpudoctor")
    kernel.run(
        "import numpy as np\nfrom tensorflow import keras\nmodel = keras.Sequential([keras.layers.Dense(1)])\n"
        "model.compile('sgd', 'mse')\nmodel.fit(np.full((2, 1), np.nan), np.ones(2), verbose=0);"
    )
    assert kernel.last().cause == "model.nan"
    kernel.run("%unload_ext gpudoctor")
    assert not kernel.value("hasattr(keras.callbacks.CallbackList.on_train_end, '__wrapped__')")
    assert "KerasHook" not in kernel.value("repr(__import__('sys').meta_path)")


def test_a_healthy_model_is_not_kept_alive_within_its_cell(notebook):
    cell = """
    import gc, weakref
    def train():
        model = net()
        model.fit(X, y, validation_split=0.25, verbose=0)
        held = weakref.ref(model)
        del model
        keras.backend.clear_session()
        gc.collect()
        gc.collect()
        return held() is None
    was_freed = train()
    """
    notebook.run(DATA, "%unload_ext gpudoctor", cell, "without_us = was_freed", "%load_ext gpudoctor", cell)
    assert notebook.value("was_freed == without_us")


def test_steps_are_counted_where_the_optimizer_has_only_iterations(notebook):
    """As in Keras 3.3. A probe does not read a property of the user's, so this one hides `_iterations`."""
    optimizer = """
    class Old(keras.optimizers.SGD):
        _iterations = property(lambda self: vars(self).get("count"), lambda self, value: vars(self).update(count=value))
    """
    batches = "batches = ((X, y) for _ in range(3))"
    found = card_after(notebook, optimizer, batches, "net(optimizer=Old()).fit(batches, steps_per_epoch=5, verbose=0)")
    assert found.cause == "data.exhausted" and "ran out before the 5 steps" in found.headline
