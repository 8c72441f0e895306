import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

FRAME = """
import pandas as pd
df = pd.DataFrame({'age': rng.random(24), 'sex': ['m', 'f'] * 12, 'port': list('SCQ') * 8, 'y': [0, 1] * 12})
def make(width, units=1, loss='mse'):
    net = keras.Sequential([keras.Input((width,)), layers.Dense(units, activation='sigmoid')])
    net.compile('sgd', loss)
    return net
"""
CAUSE = "data.not-numeric"
SCENARIOS = {
    "a_column_of_arrays": Scenario(
        """
        model, df = stack((4,), layers.Dense(1)), pd.DataFrame({"vector": list(X)})
        out = model.predict(df["vector"].values)
        """,
        "separate rows",
        "np.allclose(out, model(X), atol=1e-5)",
    ),
    "numbers_as_objects": Scenario(
        """
        model, labels = stack((4,), layers.Dense(1)), X[:, 0].astype(object)
        model.compile("sgd", "mse")
        --
        model.fit(X, labels)
        """,
        "Python objects",
        "np.array_equal(labels, X[:, 0])",
    ),
    "a_table_of_objects": Scenario(
        """
        model, table = stack((4,), layers.Dense(1)), X.astype(object)
        --
        model.predict(table)
        """,
        "only numbers",
        "np.array_equal(table, X)",
    ),
    "booleans_beside_numbers": Scenario(
        """
        df = pd.DataFrame({"age": X[:, 0], "first": y == 0})
        --
        out = tf.convert_to_tensor(df)
        """,
        "their types differ",
        "out.shape == (20, 2) and out[:, 1].numpy().sum() == 7",
    ),
    "a_column_of_dates": Scenario(
        """
        model = stack((2,), layers.Dense(1))
        df = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=20), "sales": X[:, 0]})
        --
        model.predict(df)
        """,
        "years since 2020-01-01",
        'np.isclose(df["day"][19], 19 / 365)',
    ),
    "images_of_several_sizes": Scenario(
        """
        model, photos = stack((8, 8, 3), layers.Flatten()), np.empty(2, object)
        photos[:] = [np.ones((9, 9, 3)), np.ones((12, 9, 3))]
        --
        model.predict(photos)
        """,
        "different shapes",
        "np.shape(photos) == (2, 8, 8, 3)",
    ),
    "names_for_a_one_hot_loss": Scenario(
        """
        model, kinds = stack((4,), layers.Dense(3, "softmax")), np.array(["ant", "bee", "cat"])[y]
        model.compile("sgd", "categorical_crossentropy")
        --
        model.fit(X, kinds)
        """,
        "`ant`, `bee`",
        "np.array_equal(kinds, hot)",
    ),
    "raw_texts_for_an_embedding": Scenario(
        """
        texts, held_out = np.array(["good film", "bad film"] * 10, object), np.array(["good"] * 20, object)
        model = stack((3,), layers.Embedding(9, 2), layers.Flatten(), layers.Dense(1))
        model.compile("sgd", "mse")
        --
        model.fit(texts, y, validation_data=(held_out, y))
        """,
        "token ids",
        "texts.shape == (20, 3) and held_out[0, 0] == texts[0, 0]",
    ),
    "a_missing_text": Scenario(
        """
        texts = pd.Series(["good", np.nan])
        --
        out = tf.constant(texts)
        """,
        "1 missing value",
        'out.numpy().tolist() == [b"good", b""]',
    ),
    "a_column_of_dicts": Scenario(
        """
        model, df = stack((2,), layers.Dense(1)), pd.DataFrame({"age": [1, 2], "extra": [{}, {}]})
        --
        model.predict(df)
        """,
        "`extra`",
        None,
    ),
    "rows_longer_than_the_model_takes": Scenario(
        """
        model, rows = stack((2,), layers.Flatten()), np.array([[1], [1, 2, 3]], object)
        --
        model.predict(rows)
        """,
        "cuts rows",
        "rows.tolist() == [[1, 0], [1, 2]]",
    ),
    "a_gap_among_booleans": Scenario(
        """
        model, df = stack((2,), layers.Flatten()), pd.DataFrame({"age": X[:4, 0], "member": [True, None, True, False]})
        --
        model.predict(df)
        """,
        "1 missing value",
        'df["member"].tolist() == [1, 1, 1, 0]',
    ),
    "an_array_of_texts_for_a_vectorizer": Scenario(
        """
        texts, words = np.array(["good film", "bad"]), layers.TextVectorization(vocabulary=["good", "bad"])
        model = keras.Sequential([keras.Input((), dtype="string"), words])
        --
        out = model.predict(texts)
        """,
        "tensor of strings",
        "out.shape == (2, 2)",
        keras=3,
    ),
    "a_list_of_numbers": Scenario(
        """
        model, rows = stack((4,), layers.Flatten()), X.tolist()
        --
        out = model.predict(rows)
        """,
        "Python list",
        "np.allclose(out, X)",
        keras=3,
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ValueError: Failed to convert a NumPy array to a Tensor (Unsupported object type list).", "`list`"),
        ("ValueError: Invalid dtype: str1568", "text"),
        ("ValueError: Invalid dtype: category", "`category`"),
        ("Cast string to int64 is not supported\n\t [[{{node Cast_1}}]]", "text"),
        ("ValueError: Can't convert non-rectangular Python sequence to Tensor.", "differ in length"),
    ],
)
def test_text(text, said):
    found = gpudoctor.explain(text)
    assert found.cause == "data.not-numeric" and said in found.headline


def test_the_same_words_from_another_library_are_not_ours():
    assert gpudoctor.explain("ValueError: could not convert string to float: 'male'") is None


def test_text_columns_are_encoded_alike_in_both_splits(notebook):
    found = notebook.diagnose(
        FRAME + "def train_test_split(table): return table[:20], table[22:]",
        "train, test = train_test_split(df.drop(columns='y'))",
        "net = make(train.shape[1])",
        "net.fit(train, df.y[:20], verbose=0)",
    )
    assert found.headline == "The columns `sex` and `port` of `train` are not numeric"
    notebook.apply(found)
    assert notebook.value("[list(train.shape), list(test.shape), net.input_shape[1]]") == [[20, 5], [2, 5], 5]


def test_an_object_array_keeps_its_width_and_the_columns_names(notebook):
    found = notebook.diagnose(
        FRAME + "df['fee'] = ['$1,200', ' ', '3'] * 8\nX = df[['age', 'sex', 'fee']].values\nnet = make(3)",
        "net.fit(X, df.y.values, verbose=0)",
    )
    assert "`sex` and `fee`" in found.headline
    assert "fills 8 missing values in `fee` with the median" in found.fixes[0].consequences
    notebook.apply(found)
    assert notebook.value("X[:3, 1:]") == [[1, 1200], [0, 601.5], [1, 3]]


def test_text_labels_in_a_pipeline(notebook):
    found = notebook.diagnose(
        FRAME + "net = make(1, 3, 'sparse_categorical_crossentropy')",
        "ds = tf.data.Dataset.from_tensor_slices((df[['age']].values, df['port'].tolist())).batch(24)",
        "net.fit(ds, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("next(iter(ds))[1][:3]") == [2, 0, 1]


def test_ragged_rows_are_padded_and_the_list_is_kept(notebook):
    found = notebook.diagnose("rows = [[1], [2, 3.5]]", "ds = tf.data.Dataset.from_tensor_slices(rows)")
    assert found.headline == "`rows` has rows of 1 to 2 values"
    notebook.apply(found)
    assert notebook.value("[list(ds), rows]") == [[[1, 0], [2, 3.5]], [[1], [2, 3.5]]]


def test_a_missing_text_inside_a_helper(notebook):
    found = notebook.diagnose(
        FRAME
        + "df.loc[1, 'port'] = np.nan\ndef slices(frame):\n    return tf.data.Dataset.from_tensor_slices(dict(frame))",
        "ds = slices(df)",
    )
    assert "`port`" in found.headline and "1 missing value" in found.headline
    notebook.apply(found)
    assert notebook.value("[row['port'].numpy().decode() for row in ds.take(3)]") == ["S", "", "Q"]


def test_text_that_the_pipeline_converts_is_not_blamed(notebook):
    found = notebook.diagnose(
        "words, kinds = ['a', 'bb', 'ccc'], ['dog', 'cat', 'dog']\n"
        "ds = tf.data.Dataset.from_tensor_slices((words, kinds))\n"
        "ds = ds.map(lambda word, kind: ([tf.cast(tf.strings.length(word), 'float32')], kind)).batch(3)",
        "net = keras.Sequential([keras.Input((1,)), layers.Dense(2)])\n"
        "net.compile('sgd', 'sparse_categorical_crossentropy')",
        "net.fit(ds, verbose=0)",
    )
    assert found.headline.startswith("`kinds` holds text")
    notebook.apply(found)
    assert notebook.value("next(iter(ds))[1]") == [1, 0, 1]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "UnimplementedError: Graph execution error:\n"
    "\n"
    "Detected at node 'net/Cast' defined at (most recent call last):\n"
    '    File "run.py", line 3, in <module>\n'
    "      net.fit(x, y)",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "InvalidArgumentError: Field 2 in record 0 is not a valid float: price",
    "TypeError: Expected float32, but got cat of type 'str'.",
    "ValueError: Expected values [[1], [2, 3]] to be a dense tensor with shape [2, 1], but got shape [2].",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


@pytest.mark.parametrize(
    ("before", "after", "positive"),
    [
        ("", "", "spam"),
        ("POSITIVE = 'ham'", "", "ham"),
        ("", "p_ham = model.predict(X)", "ham"),
        ("", "said = np.where(model.predict(X) > 0.5, 'ham', 'spam')", "ham"),
        ("", "said = ['spam' if p < 0.5 else 'ham' for p in model.predict(X)]", "ham"),
        ("", "ham_count = 3", "spam"),
    ],
)
def test_one_unit_stands_for_the_class_that_the_notebook_reads_from_it(notebook, before, after, positive):
    found = notebook.diagnose(
        f"{FRAME}X, kinds = rng.random((24, 2)), np.array(['ham', 'spam'] * 12)\n{before}",
        f"model = make(2, loss='binary_crossentropy')\nmodel.fit(X, kinds, verbose=0)\n{after}",
    )
    notebook.apply(found)
    assert found.fixes[0].grade == "likely" and notebook.value(f"class_ids[{positive!r}]") == 1


def test_a_notebook_that_takes_each_class_as_positive_gets_a_guess(notebook):
    found = notebook.diagnose(
        f"{FRAME}X, kinds, POSITIVE = rng.random((24, 2)), np.array(['ham', 'spam'] * 12), 'spam'",
        "model = make(2, loss='binary_crossentropy')\nmodel.fit(X, kinds, verbose=0)\np_ham = model.predict(X)",
    )
    assert found.fixes[0].grade == "guess"


def test_numbers_in_brackets_are_negative(notebook):
    found = notebook.diagnose(
        f"{FRAME}books = pd.DataFrame({{'gain': ['($1,200.50)', '$3.00', '(4)'], 'n': 1.0}})\nmodel = make(2)",
        "model.fit(books, np.zeros(3), verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("books.gain.tolist()") == [-1200.5, 3, -4]


@pytest.mark.parametrize(("scaling", "grade"), [("", "likely"), ("df['age'] = df['age'] * 2", "guess")])
def test_new_rows_get_the_numbers_of_the_training_table(notebook, scaling, grade):
    found = notebook.diagnose(
        f"{FRAME}new = pd.DataFrame({{'age': [0.5, 0.2], 'port': ['S', 'Q']}})",
        f"ports = {{'S': 0, 'C': 1, 'Q': 2}}\ndf['port'] = df['port'].map(ports)\n{scaling}",
        "model = make(2)\nmodel.fit(df[['age', 'port']].values, df.y.values, verbose=0)",
        "out = model.predict(new[['age', 'port']].values, verbose=0)",
    )
    assert found.fixes[0].grade == grade
    if grade == "likely":
        notebook.apply(found)
        assert notebook.value("np.allclose(out, model(np.array([[0.5, 0], [0.2, 2]])))")
