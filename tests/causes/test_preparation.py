"""Splits that were not prepared alike."""

import pytest
from scenarios import DATA, Scenario, each

SKLEARN = """
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder, StandardScaler
"""
TOOLS = """
texts = ["good film", "bad film", "good plot", "a bad plot"] * 5
kinds = pd.Series(["a", "b", "c", "d"] * 4 + ["a", "c", "d", "d"])
series = np.arange(40, dtype="float32")[:, None] / 40

def compiled(shape, *rest, loss="mse"):
    made = stack(shape, *rest)
    made.compile("sgd", loss)
    return made
"""
WINDOWS = """
def windows(values, length=4):
    return np.array([values[start:start + length] for start in range(len(values) - length)])
steps = 6
model = compiled((steps, 1), layers.Flatten(), layers.Dense(1))
model.fit(windows(series, steps), series[steps:])
--
"""
SHAPE_SCENARIOS = {
    "two_transformers_before_a_split": Scenario(
        """
        scaler, pca = StandardScaler(), PCA(2)
        reduced = pca.fit_transform(scaler.fit_transform(X))
        X_train, X_val, y_train, y_val = train_test_split(reduced, y, random_state=0)
        model = compiled((2,), layers.Dense(1))
        model.fit(X_train, y_train)
        --
        new = X[:5]
        guess = model.predict(new)
        """,
        "`scaler` and `pca`|[likely",
        "np.allclose(guess, model(reduced[:5]), atol=1e-4)",
        SKLEARN + TOOLS,
        needs="sklearn",
    ),
    "a_vectoriser_that_is_fitted_again": Scenario(
        """
        words = CountVectorizer()
        counts = words.fit_transform(texts).toarray()
        new = words.fit_transform(texts[:2]).toarray()
        model = compiled((4,), layers.Dense(1))
        model.fit(counts, y)
        --
        guess = model.predict(new)
        """,
        "without fitting again",
        "(new == counts[:2]).all()",
        SKLEARN + TOOLS,
        needs="sklearn",
    ),
    "windows_of_a_helpers_default_length": Scenario(
        WINDOWS + "new = windows(series[20:])\nguess = model.predict(new)",
        "windows of 4 steps|length=steps",
        "new.shape == (14, 6, 1)",
        TOOLS,
    ),
    "longer_windows_keep_their_rows": Scenario(
        WINDOWS + "new = np.array([series[end - 9:end] for end in range(9, 12)])\nguess = model.predict(new)",
        "last 6 steps",
        "np.allclose(guess, model(windows(series, 6)[3:6]), atol=1e-5)",
        TOOLS,
    ),
}
LABEL_SCENARIOS = {
    "dummies_of_a_split_without_a_class": Scenario(
        """
        y_train, y_val = pd.get_dummies(kinds[:16]).astype(int), pd.get_dummies(kinds[16:]).astype(int)
        model = compiled((4,), layers.Dense(4), loss="categorical_crossentropy")
        model.fit(X[:16], y_train)
        --
        model.evaluate(X[16:], y_val)
        """,
        "Not every split has `b`",
        "y_val.values.argmax(1).tolist() == [0, 2, 3, 3]",
        TOOLS,
    ),
    "an_encoder_that_is_fitted_on_each_split": Scenario(
        """
        encoder = LabelEncoder()
        y_train = keras.utils.to_categorical(encoder.fit_transform(kinds[:16]))
        y_val = keras.utils.to_categorical(LabelEncoder().fit_transform(kinds[16:]))
        model = compiled((4,), layers.Dense(4), loss="categorical_crossentropy")
        --
        model.fit(X[:16], y_train, validation_data=(X[16:], y_val))
        """,
        "encoder.transform",
        "y_val.argmax(1).tolist() == [0, 2, 3, 3]",
        SKLEARN + TOOLS,
        needs="sklearn",
    ),
}


@each(SHAPE_SCENARIOS)
def test_inputs_are_prepared_as_in_training(notebook, scenario):
    scenario.play(notebook, "model.input-shape")


@each(LABEL_SCENARIOS)
def test_labels_keep_their_columns(notebook, scenario):
    scenario.play(notebook, "model.loss-mismatch")


def test_a_step_that_cannot_be_repeated_makes_it_a_guess(notebook):
    pytest.importorskip("sklearn")
    found = notebook.diagnose(
        DATA + SKLEARN + TOOLS,
        "pca = PCA(2)\nmodel = compiled((2,), layers.Dense(1))\nmodel.fit(pca.fit_transform(X / 9), y)",
        "model.predict(X)",
    )
    assert found.fixes[0].grade == "guess" and "does not repeat" in found.text


def test_a_pipeline_misses_the_map_that_vectorises(notebook):
    found = notebook.diagnose(
        DATA + TOOLS + "vectorize = layers.TextVectorization(output_sequence_length=3)\nvectorize.adapt(texts)",
        "def encode(text, label):\n    return vectorize(text), label\n"
        "train, test = slices((texts, y)).batch(10).map(encode), slices((texts, y)).batch(10)\n"
        "model = compiled((3,), layers.Embedding(9, 2), layers.Flatten(), layers.Dense(1))\nmodel.fit(train)",
        "loss = model.evaluate(test)",
    )
    notebook.apply(found)
    assert notebook.value("bool(np.isclose(loss, model.evaluate(train)))")


def test_texts_miss_the_tokenizer_and_its_padding(notebook):
    found = notebook.diagnose(
        DATA + TOOLS + "from tensorflow.keras.preprocessing.text import Tokenizer\ntokenizer = Tokenizer()",
        "tokenizer.fit_on_texts(texts)\n"
        "ids = keras.utils.pad_sequences(tokenizer.texts_to_sequences(texts), padding='post')\n"
        "model = compiled((3,), layers.Embedding(9, 2), layers.Flatten(), layers.Dense(1))\nmodel.fit(ids, y)",
        "guess = model.predict(['good film'])",
    )
    notebook.apply(found)
    assert notebook.value("bool(np.allclose(guess, model(ids[:1])))")


@pytest.mark.parametrize(("odd", "grade", "number"), [(" Yes", "likely", 1), ("maybe", "guess", 2)])
def test_values_that_a_map_lacks_are_named(notebook, odd, grade, number):
    notebook.run(
        DATA + TOOLS + f"raw = pd.DataFrame({{'age': X[:, 0], 'smokes': ['yes', 'no', 'no', {odd!r}] * 5}})",
        "codes = {'no': 0, 'yes': 1}\ntable = raw.copy()\ntable['smokes'] = table['smokes'].map(codes)",
        "model = compiled((2,), layers.Dense(1))\nmodel.fit(table.values, y)",
    )
    found = notebook.last()
    assert f"`{odd!r}` in `smokes`" in found.headline and found.fixes[0].grade == grade
    notebook.apply(found)
    assert notebook.value("[table.smokes.tolist()[3], len(codes)]") == [number, 2]


def test_gaps_found_by_predict_are_filled_from_the_training_rows(notebook):
    notebook.run(
        DATA + TOOLS + "X[[1, 17], 0] = np.nan\nX_train, X_val = X[:16], X[16:]",
        "model = compiled((4,), layers.Dense(1))\nmodel.fit(X_train, y[:16])",
        "guess = model.predict(X_val)",
    )
    notebook.apply(notebook.last())
    assert notebook.value("bool(X_val[1, 0] == np.nanmedian(X[:16, 0]) and np.isfinite(guess).all())")
    assert notebook.value("int(model.optimizer.iterations.numpy())") == 1


def test_the_fix_says_what_becomes_of_missing_categories(notebook):
    found = notebook.diagnose(
        DATA + TOOLS + "table = pd.DataFrame({'age': X[:, 0], 'sex': ['f', 'm', 'm', None] * 5})",
        "model = compiled((2,), layers.Dense(1))\nmodel.fit(table, y)",
    )
    assert "turns its 5 missing values into -1" in found.text
