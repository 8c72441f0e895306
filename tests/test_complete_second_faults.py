"""The check sees a missing `compile`, the data in a folder, and labels whose model it cannot build."""

import pytest
from scenarios import FOLDERS
from test_complete import diagnose, further_faults, keras3  # noqa: F401

TRAINED = """
def prepare(network, rate):
    optimizer = keras.optimizers.SGD(rate)
    network.compile(optimizer, loss="sparse_categorical_crossentropy", metrics=["accuracy"])
base = stack((4,), layers.Dense(5), layers.Dense(3, activation="softmax"))
prepare(base, 0.25)
base.save("base.keras")
other = stack((4,), layers.Dense(1))
other.compile("adam", "mse")
"""


@pytest.fixture
def kernel(keras3):  # noqa: F811
    return keras3


@pytest.mark.parametrize(
    "copy",
    [
        'keras.models.load_model("./base.keras", compile=False)',
        "stack((4,), layers.Dense(5), layers.Dense(3))\ntuned.set_weights(base.get_weights())",
        "keras.Model(base.inputs, base.outputs)",
    ],
)
def test_a_copy_is_compiled_as_its_original_was(kernel, copy):
    kernel.run(TRAINED, f"tuned = {copy}")
    found = diagnose(kernel, "tuned.layers[-2].trainable = False\ntuned.fit(X, y, verbose=0)")
    assert (len(further_faults(found)), found.fixes[0].grade) == (1, "likely"), found.text
    kernel.apply(found)
    state = "[tuned.loss, float(tuned.optimizer.learning_rate), len(tuned.optimizer._trainable_variables)]"
    assert kernel.value(state) == ["sparse_categorical_crossentropy", 0.25, 2]


def test_a_model_that_is_loaded_later_in_the_cell_is_compiled(kernel):
    kernel.run(TRAINED)
    found = diagnose(
        kernel, 'best = keras.models.load_model("base.keras", compile=False)\nscores = best.evaluate(X, y)'
    )
    kernel.apply(found)
    assert kernel.value("len(scores)") == 2


def test_settings_from_an_unrelated_model_are_a_guess(kernel):
    kernel.run(TRAINED, "fresh = stack((4,), layers.Dense(1))")
    found = kernel.diagnose("fresh.fit(X, y, verbose=0)")
    assert "`fresh` is given to `fit` before any `compile`" in found.text
    assert found.fixes[0].grade == "guess"


@pytest.mark.parametrize("unread", ["if rng.random() < 2:\n    set_up()", "Trainer().set_up()"])
def test_code_that_cannot_be_read_may_have_compiled(kernel, unread):
    kernel.run(
        "model = stack((4,), layers.Dense(1))",
        'def set_up():\n    model.compile("sgd", "mse")',
        "class Trainer:\n    def set_up(self):\n        set_up()",
    )
    found = diagnose(kernel, f"{unread}\nmodel.fit(X, y, verbose=0)")
    assert (further_faults(found), found.fixes[0].checked) == ([], "no"), found.text


@pytest.mark.parametrize(
    ("size", "mode", "units", "faults"), [(8, "int", 3, 0), (8, "categorical", 3, 1), (6, "int", 2, 2)]
)
def test_the_images_in_a_folder_are_checked(kernel, size, mode, units, faults):
    kernel.run(FOLDERS)
    found = diagnose(
        kernel,
        f"""
        pets = keras.utils.image_dataset_from_directory("pets", label_mode="{mode}", image_size=({size}, {size}))
        pets = pets.cache().prefetch(tf.data.AUTOTUNE)
        model = stack((8, 8, 3), layers.Flatten(), layers.Dense({units}, activation="softmax"))
        model.compile(optimizer, "sparse_categorical_crossentropy")
        model.fit(pets, verbose=0)
        """,
    )
    assert (len(further_faults(found)), found.fixes[0].checked) == (faults, "static"), found.text
    kernel.apply(found)


def test_the_texts_in_a_folder_are_checked(kernel):
    kernel.run(
        'for kind in "abc":\n    tf.io.write_file(f"notes/{kind}/1.txt", kind)',
        'words = layers.TextVectorization(vocabulary=list("abc"), output_mode="count")',
        'model = keras.Sequential([keras.Input((), dtype="string"), words, layers.Dense(3, activation="softmax")])',
    )
    cell = 'model.compile(optimizer, "categorical_crossentropy")\n'
    found = diagnose(kernel, cell + 'model.fit(keras.utils.text_dataset_from_directory("notes"), verbose=0)')
    assert "class ids" in further_faults(found)[0], found.text


def test_padded_sequences_have_a_shape_and_their_labels_are_judged(kernel):
    kernel.run("tokens = ([1, 2] for _ in range(20))")
    found = diagnose(
        kernel,
        """
        padded = keras.utils.pad_sequences(list(tokens), maxlen=6)
        model = stack((5,), layers.Embedding(4, 2), layers.Flatten(), layers.Dense(3, activation="softmax"))
        model.compile(optimizer, "categorical_crossentropy")
        model.fit(padded, y, verbose=0)
        """,
    )
    assert (len(further_faults(found)), found.fixes[0].checked) == (2, "no"), found.text
    kernel.apply(found)


@pytest.mark.parametrize(
    ("inputs", "first", "units", "loss"),
    [
        ("rng.random((20, 4))", "layers.Lambda(lambda rows: rows)", 2, "categorical"),
        ("mood.to_numpy()", "layers.TextVectorization(vocabulary=['a'], output_mode='count')", 1, "binary"),
    ],
)
def test_text_labels_are_judged_without_the_model(kernel, inputs, first, units, loss):
    pytest.importorskip("sklearn")
    kernel.run('from sklearn.model_selection import train_test_split\nmood = pd.Series(["no", "yes"] * 10)')
    found = diagnose(
        kernel,
        f"""
        x_train, x_val, y_train, y_val = train_test_split({inputs}, mood, random_state=0)
        model = keras.Sequential([{first}, layers.Dense({units}, activation="sigmoid")])
        model.compile(optimizer, "{loss}_crossentropy")
        model.fit(x_train, y_train.values, validation_data=(x_val, y_val.values), verbose=0)
        """,
    )
    assert "holds text" in further_faults(found)[0], found.text
    kernel.apply(found)
