"""One array got new rows, and the other is the one from before. Each label is made from its own row."""

from scenarios import Scenario, each

SETUP = """
X = np.arange(20, dtype="float32")[:, None] * np.ones(4, "float32")
y = X[:, 0] * 2
model = stack((4,), layers.Dense(1, use_bias=False, kernel_initializer=keras.initializers.Constant(0.5)))
model.compile(keras.optimizers.SGD(0.0), "mse")

def oversample(inputs, labels):
    rows = np.random.default_rng(0).integers(0, len(inputs), 30)
    return inputs[rows], labels[rows]
"""
PAIRED = 'history.history["loss"][0] < 1e-6 and history.params["steps"] == {}'


def lineage(cells, says, steps=30):
    return Scenario(cells, says, steps and PAIRED.format(steps), SETUP)


SCENARIOS = {
    "oversampled and then scaled": lineage(
        """
        more, their_labels = oversample(X, y)
        other, other_labels = oversample(X[::-1], y[::-1])
        scaled = np.asarray(more * 1.0)
        --
        history = model.fit(scaled, y, batch_size=1)
        model.evaluate(scaled, y)
        """,
        "Use `their_labels`",
    ),
    "the old labels were converted": lineage(
        """
        halves = X[:, 0]
        whole = halves.reshape(-1, 1) * 2
        X_more, halves_more = oversample(X, halves)
        --
        history = model.fit(X_more, whole, batch_size=1)
        """,
        "halves_more.reshape(-1, 1) * 2",
    ),
    "the inputs are the old ones": lineage(
        """
        raw = X * 10
        scaled = raw / 10
        raw_more, y_more = oversample(raw, y)
        --
        history = model.fit(scaled, y_more, batch_size=1)
        """,
        "raw_more / 10",
    ),
    "the new labels were thrown away": lineage(
        "X, _ = oversample(X, y)\n--\nhistory = model.fit(X, y, batch_size=1)", "y_resampled"
    ),
    "in a fold loop": lineage(
        """
        for fold in range(2):
            X_fold, y_fold = X[fold::2], y[fold::2]
            X_even, y_even = oversample(X_fold, y_fold)
            history = model.fit(X_even, y_fold, batch_size=1)
        """,
        "Use `y_even`",
    ),
    "in a helper": lineage(
        """
        def train(inputs, labels):
            more, more_labels = oversample(inputs, labels)
            return model.fit(more, labels, batch_size=1)
        --
        history = train(X, y)
        """,
        "Use `more_labels`",
    ),
    "a table that was balanced": lineage(
        """
        FEATURES = list("abcd")
        table = pd.DataFrame(X, columns=FEATURES).assign(target=y)
        target = table["target"].values
        balanced = pd.concat([table, table[:10]]).sample(frac=1, random_state=0)
        inputs = balanced[FEATURES].values
        --
        history = model.fit(inputs, target, batch_size=1)
        """,
        'balanced["target"].values',
    ),
    "a table that was filtered under the same name": lineage(
        """
        table = pd.DataFrame(X, columns=list("abcd")).assign(target=y)
        target = table.target.values
        --
        table = table[table.a % 2 == 0].reset_index(drop=True)
        history = model.fit(table.drop(columns="target").values, target, batch_size=1)
        """,
        "table.target.values",
        10,
    ),
    "the weights are the old ones": lineage(
        """
        weights = np.where(y > 9, 2.0, 1.0)
        X_more, y_more = oversample(X, y)
        --
        history = model.fit(X_more, y_more, sample_weight=weights, batch_size=1)
        """,
        "np.where(y_more > 9, 2.0, 1.0)",
    ),
    "positions that repeat rows": lineage(
        "rows = np.r_[0:20, 5:15]\nmore = X[rows] * 1.0\n--\nhistory = model.fit(more, y, batch_size=1)", "y[rows]"
    ),
    "joined with more data": lineage(
        """
        X_all = np.concatenate([X, X[:10] + 1])
        targets = np.concatenate([y, y[:10] + 2])
        --
        history = model.fit(X_all, y, batch_size=1)
        """,
        "Use `targets`",
    ),
    "filled in one loop": lineage(
        """
        inputs, targets = [], []
        for row, label in zip(X, y):
            for variant in (row, row[::-1]):
                inputs.append(variant)
                targets.append(label)
        inputs, targets = np.array(inputs), np.array(targets)
        --
        history = model.fit(inputs, y, batch_size=1)
        """,
        "Use `targets`",
        40,
    ),
    "the labels of before a split into halves": lineage(
        """
        def train_test_split(inputs, labels):
            return inputs[:10], inputs[10:], labels[:10], labels[10:]
        first, second, p, q = train_test_split(X, y)
        --
        history = model.fit(second, y, batch_size=1)
        """,
        "Use `q`",
        10,
    ),
    "shuffled alone after oversampling": lineage(
        """
        X_more, y_more = oversample(X, y)
        X_more = X_more[rng.permutation(30)]
        --
        model.fit(X_more, y)
        """,
        "30 samples",
        None,
    ),
    "shuffled in place after oversampling": lineage(
        "X_more, y_more = oversample(X, y)\nnp.random.shuffle(X_more)\n--\nmodel.fit(X_more, y)", "30 samples", None
    ),
}


@each(SCENARIOS)
def test_the_labels_belong_to_their_rows(notebook, scenario):
    scenario.play(notebook, "data.length-mismatch")
