import pytest
from gpu_errors import cause_of
from scenarios import Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

HEAD = "layers.GlobalAveragePooling1D(), layers.Dense(1)"
CAUSE = "model.index-out-of-range"
SCENARIOS = {
    "negative_ids_in_a_pipeline": Scenario(
        """
        table = tf.Variable(hot[:3])
        ds = slices(y - 5).batch(10)
        --
        for ids in ds:
            tf.nn.embedding_lookup(table, ids)
        """,
        "ids down to -5",
        None,
    ),
}


def test_text_reads_the_index():
    said = {index: gpudoctor.explain(f"indices[0,1] = {index} is not in [0, 50)") for index in (50, -1, -(2**31))}
    assert {it.cause for it in said.values()} == {"model.index-out-of-range"}
    assert "one past" in said[50].headline and "from 0" in said[-1].headline and "NaN" in said[-(2**31)].headline


def test_near_miss():
    assert gpudoctor.explain("IndexError: index 50 is out of bounds for axis 0 with size 50") is None


def test_the_true_maximum_and_a_setting_in_a_class(notebook):
    found = notebook.diagnose(
        "X, y = rng.integers(0, 60, (40, 4)), rng.random(40)\nX[-1, -1] = 77",
        "class Settings:\n    words = 50",
        f"def build():\n    net = keras.Sequential([layers.Embedding(Settings.words, 2, name='w'), {HEAD}])\n"
        "    net.compile('sgd', 'mse')\n    return net\nnet = build()",
        "%%time\nhistory = net.fit(X, y, batch_size=8, shuffle=False, verbose=0)",
    )
    assert (found.headline, found.confidence) == ('Embedding "w" has 50 rows, but `X` holds ids up to 77', "confirmed")
    assert (found.set_in.source, found.failed_at.line) == ("words = 50", 2)
    assert "    words = " in found.fixes[0].edits[0].new and "\nSettings.words = " in found.fixes[0].code
    notebook.apply(found)
    assert notebook.value("net.layers[0].input_dim") == 78


def test_one_of_two_tables_with_validation_data(notebook):
    found = notebook.diagnose(
        """
        import pandas as pd
        df = pd.DataFrame({'user': np.arange(24) % 6, 'item': np.arange(24), 'stars': rng.random(24)})
        train, valid = df[:20], df[20:]
        n = 6
        user, item = keras.Input((1,)), keras.Input((1,))
        u = layers.Flatten()(layers.Embedding(n, 2)(user))
        i = layers.Flatten()(layers.Embedding(6, 2, name='items')(item))
        model = keras.Model([user, item], layers.Dot(1)([u, i]))
        model.compile('sgd', 'mse')
        """,
        "model.fit([train.user, train.item], train.stars, validation_data=([valid.user, valid.item], valid.stars))",
    )
    assert '"items"' in found.headline and "up to 23" in found.headline
    notebook.apply(found)
    assert notebook.value("[n, model.get_layer('items').input_dim]") == [6, 24]


def test_a_pipeline_and_a_vocabulary_that_is_off_by_one(notebook):
    found = notebook.diagnose(
        "index = {word: n for n, word in enumerate('abcde', 1)}\nsize = len(index)",
        "ds = tf.data.Dataset.from_tensor_slices((np.arange(12).reshape(6, 2) % 6, np.ones(6))).shuffle(6).batch(2)",
        f"model = keras.Sequential([layers.Embedding(size, 2), {HEAD}])\nmodel.compile('sgd', 'mse')",
        "model.fit(ds, verbose=0)",
    )
    assert found.fixes[0].edits[0].new.endswith("size = len(index) + 1")
    notebook.apply(found)


def test_a_vectorizer_inside_the_model(notebook):
    found = notebook.diagnose(
        "texts = tf.constant(['a b c d', 'e f g h'])\nwords = layers.TextVectorization()\nwords.adapt(texts)",
        f"model = keras.Sequential([words, layers.Embedding(5, 2), {HEAD}])\nmodel.compile('sgd', 'mse')",
        "model.fit(texts, np.ones(2), verbose=0)",
    )
    assert "words.vocabulary_size()" in found.fixes[0].code
    notebook.apply(found)


def test_positions_in_a_custom_loop(notebook):
    found = notebook.diagnose(
        """
        class Net(keras.Model):
            def __init__(self, longest):
                super().__init__()
                self.place = layers.Embedding(longest, 2)
            def call(self, x):
                return self.place(tf.range(tf.shape(x)[1]))
        tokens, net = np.zeros((4, 9)), Net(5)
        """,
        "out = net(tokens)",
    )
    assert "9 long" in found.headline
    notebook.apply(found)
    assert notebook.value("out.shape[0]") == 9


def test_negative_ids_are_investigated_and_never_clipped(notebook):
    found = notebook.diagnose(
        f"codes = np.array([[1, -7], [2, 3]])\nmodel = keras.Sequential([layers.Embedding(4, 2), {HEAD}])",
        "model.predict(codes, verbose=0)",
    )
    assert [fix.kind for fix in found.fixes] == ["investigate"]
    assert "-7" in notebook.apply(found).stream()


def test_a_pretrained_matrix_is_not_outgrown(notebook):
    found = notebook.diagnose(
        "matrix = keras.initializers.Constant(np.ones((4, 2)))\n"
        f"model = keras.Sequential([layers.Embedding(4, 2, embeddings_initializer=matrix), {HEAD}])",
        "model.predict(np.array([[9]]), verbose=0)",
    )
    assert (found.cause, found.fixes) == ("model.index-out-of-range", [])


def test_a_variable_that_the_user_looks_up(notebook):
    found = notebook.diagnose(
        "users, n_users = np.array([1, 4, 12]), 3\nfactors = tf.Variable(tf.random.normal([n_users, 2]))",
        "picked = tf.nn.embedding_lookup(factors, users)",
    )
    assert found.headline == "`factors` has 3 rows, but `users` holds ids up to 12"
    notebook.apply(found)
    assert notebook.value("factors.shape[0]") == 13


def test_a_gather_from_data_is_not_mended_by_making_up_rows(notebook):
    found = notebook.diagnose("prices, wanted = tf.ones([3, 2]), np.array([0, 5])", "tf.gather(prices, wanted)")
    assert (found.headline, found.fixes) == ("`prices` has 3 rows, but `wanted` holds ids up to 5", [])


def test_missing_categories_get_an_id_of_their_own(notebook):
    found = notebook.diagnose(
        "import pandas as pd\ntown = pd.Series(['a', None, 'b', 'a'], dtype='category').cat.codes.to_numpy()[:, None]",
        """
        class Lookup(layers.Layer):
            def build(self, shape):
                self.rows = self.add_weight(name='rows', shape=(2, 1))
            def call(self, ids):
                return tf.gather(self.rows, tf.cast(ids, 'int32'))
        model = keras.Sequential([keras.Input((1,)), Lookup(), layers.Flatten()])
        model.compile('sgd', 'mse')
        """,
        "model.fit(town, np.ones(4), verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("[town.ravel(), model.weights[0].shape[0]]") == [[1, 0, 2, 1], 3]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    "InvalidArgumentError: Graph execution error:\n"
    "\n"
    "Detected at node 'net/embedding/embedding_lookup' defined at (most recent call last):\n"
    '    File "run.py", line 3, in <module>\n'
    "      net.fit(x, y)",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "InvalidArgumentError: indices[3,1] = 70 is not in [0, 50)",
    "InvalidArgumentError: slice index 4 of dimension 0 out of bounds.",
    "InvalidArgumentError: Trying to access element 4 in a list with 4 elements.",
    "InvalidArgumentError: Input values must be in the range 0 <= values < num_tokens with num_tokens=5",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
