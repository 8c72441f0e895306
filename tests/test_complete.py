"""A fix is checked before it is shown, and mends what would go wrong next."""

import re
import textwrap

import pytest
from scenarios import DATA
from test_notebooks import NOTEBOOKS, read

OLD_ARGUMENT = "optimizer = keras.optimizers.Adam(lr=0.01)\n"
HEALTHY = [path for path in NOTEBOOKS if path.parent.name.startswith("healthy")]


@pytest.fixture
def keras3(notebook):
    if not notebook.value("hasattr(keras, 'ops')"):
        pytest.skip("Keras 2 cannot build a model without its weights")
    notebook.run(DATA, "tf.zeros(1)")
    return notebook


def diagnose(notebook, cell):
    return notebook.diagnose(OLD_ARGUMENT + textwrap.dedent(cell))


def further_faults(found):
    return [evidence.text for evidence in found.evidence if evidence.label == "Also"]


def test_one_fix_mends_the_argument_the_input_and_the_loss(keras3):
    found = diagnose(
        keras3,
        """
        def build(width):
            model = keras.Sequential([keras.Input((width,)), layers.Dense(3, activation="softmax")])
            model.compile(optimizer, "categorical_crossentropy")
            return model
        model = build(5)
        history = model.fit(X, y, verbose=0)
        """,
    )
    assert (len(further_faults(found)), found.fixes[0].checked) == (2, "static"), found.text
    assert "· checked]" in found.text
    keras3.apply(found)
    assert keras3.value("[model.input_shape, len(history.epoch), y.shape]") == [[None, 4], 1, [20]]
    keras3.run(found.fixes[0].edits[0].new)


def test_a_model_that_waits_for_its_first_batch_is_checked_and_stays_unbuilt(keras3):
    keras3.run('model = keras.Sequential([layers.Dense(3, activation="softmax")])')
    found = diagnose(keras3, 'model.compile(optimizer, "categorical_crossentropy")\nmodel.fit(X, y, verbose=0)')
    assert len(further_faults(found)) == 1, found.text
    assert not keras3.value("model.built or model.layers[0].built or model.compiled")
    keras3.apply(found)


@pytest.mark.parametrize(("caught", "faults"), [("KeyboardInterrupt", 1), ("ValueError", 0)])
def test_a_try_is_looked_into_unless_it_may_catch_the_fault(keras3, caught, faults):
    keras3.run('model = keras.Sequential([layers.Dense(3, activation="softmax")])')
    training = f"try:\n    model.fit(X, y, verbose=0)\nexcept {caught}:\n    pass"
    found = diagnose(keras3, f'model.compile(optimizer, "categorical_crossentropy")\n{training}')
    assert len(further_faults(found)) == faults, found.text
    keras3.apply(found)


def test_single_samples_for_a_model_from_a_file_get_a_batch_axis(keras3):
    keras3.run('stack((8, 8, 3), layers.Conv2D(1, 8)).save("a.keras")')
    found = diagnose(
        keras3,
        """
        model = keras.models.load_model("a.keras")
        for image in images[:2]:
            score = model.predict(image, verbose=0)
        """,
    )
    assert len(further_faults(found)) == 1, found.text
    keras3.apply(found)
    assert keras3.value("score.shape") == [1, 1, 1, 1]


def test_a_file_that_the_cell_saves_anew_says_nothing_of_the_model(keras3):
    keras3.run('stack((5,), layers.Dense(1)).save("a.keras")')
    found = diagnose(
        keras3, 'stack((4,), layers.Dense(1)).save("a.keras")\nkeras.models.load_model("a.keras").predict(X)'
    )
    assert (further_faults(found), found.fixes[0].grade) == ([], "exact")


def test_a_fix_that_would_stop_at_a_fault_without_a_repair_gets_no_button(keras3):
    found = diagnose(keras3, "model = stack((4,), layers.Dense(never_set))")
    assert found.fixes[0].grade == "guess"
    assert "never_set" in found.fixes[0].consequences[0]
    assert found.details


def test_a_model_that_the_check_cannot_see_into_is_not_called_checked(keras3):
    found = diagnose(
        keras3,
        """
        class Net(keras.Model):
            def call(self, inputs):
                return inputs[:, :1]
        model = Net()
        model.predict(X, verbose=0)
        """,
    )
    assert (found.fixes[0].grade, found.fixes[0].checked) == ("exact", "no")


def test_the_check_runs_none_of_the_users_code_and_leaves_no_trace(keras3):
    keras3.run(
        """
        import os, random
        from keras.src.backend.common import global_state
        calls, rows, table = [], iter(range(5)), pd.DataFrame({"a": [2.0, None]})
        class Spy(layers.Layer):
            def call(self, inputs):
                calls.append("call")
                return inputs
        def helper(values):
            calls.append("helper")
            values.sort()
            return values
        trunk, numbers, before = layers.Dense(2), [3, 1], X.copy()
        def state():
            names = global_state.get_global_attribute("object_name_uids")
            chance = random.getstate(), np.random.get_state(), rng.bit_generator.state
            return repr([calls, numbers, table, trunk.built, names, chance, os.listdir()])
        """
    )
    before = keras3.value("state()")
    found = diagnose(
        keras3,
        """
        helper(numbers), next(rows), rng.random(), np.random.shuffle(X)
        X *= 2
        table.fillna(0, inplace=True)
        table.to_csv("table.csv")
        spied = stack((4,), Spy())
        model = stack((4,), trunk, layers.Dropout(0.5), layers.Dense(1))
        model.compile(optimizer, "mse")
        model.fit(X, y, verbose=0)
        """,
    )
    assert found.fixes[0].edits
    assert keras3.value("state()") == before
    assert keras3.value("[next(rows), bool((before == X).all())]") == [0, True]


@pytest.mark.notebook_sets
@pytest.mark.parametrize("path", HEALTHY, ids=lambda path: path.stem)
def test_it_finds_no_further_fault_in_a_healthy_notebook(keras3, path):
    pytest.importorskip("sklearn")
    cells = read(path)[1][""]
    first = next((index for index, cell in enumerate(cells) if index and re.search(r"compile\(|layers\.", cell)), -1)
    keras3.run(*cells[:first])
    found = keras3.diagnose("\n".join(["spare = tf.keras.optimizers.Adam(lr=0.01)", *cells[first:]]))
    assert (further_faults(found), found.fixes[0].grade) == ([], "exact"), found.text
    assert found.fixes[0].edits[0].new == found.fixes[0].edits[0].old.replace("(lr=0.01)", "(learning_rate=0.01)")
