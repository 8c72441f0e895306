import pytest

pytestmark = pytest.mark.backend

CLASSIFIER = """
model = keras.Sequential([keras.Input((4,)), layers.Dense(3, "softmax")])
model.compile("sgd", "sparse_categorical_crossentropy")
"""
LOADERS = "import torch\nfrom torch.utils.data import DataLoader, Dataset, TensorDataset, random_split"


def card_of(kernel, *cells):
    """The last cell raises on one back end, and passes on the other."""
    kernel.run(*cells[:-1])
    kernel.execute(cells[-1])
    return kernel.last()


def with_loss(loss):
    return f'model = keras.Sequential([keras.Input((4,)), layers.Dense(1, "sigmoid")])\nmodel.compile("sgd", {loss})'


def test_labels_past_the_units_are_repaired_from_fresh_weights(either_kernel):
    card = card_of(either_kernel, CLASSIFIER, "history = model.fit(x, y * 2, verbose=0)")
    assert (card.cause, card.confidence) == ("model.label-out-of-range", "confirmed")
    either_kernel.apply(card)
    assert either_kernel.value("[model.output_shape[-1], int(model.optimizer.iterations)]") == [5, 1]


def test_ids_past_the_table_are_repaired(either_kernel):
    model = """
        ids = np.arange(32).reshape(16, 2)
        model = keras.Sequential([keras.Input((2,), dtype="int32"), layers.Embedding(20, 1), layers.Flatten()])
        model.compile("sgd", "mse")
    """
    card = card_of(either_kernel, model, "history = model.fit(ids, x[:, :2], verbose=0)")
    assert "20 rows, but `ids` holds ids up to 31" in card.headline
    either_kernel.apply(card)
    assert either_kernel.value("[model.layers[0].input_dim, np.isfinite(history.history['loss'][0])]") == [32, True]


def test_a_hard_threshold_in_the_loss_is_softened(either_kernel):
    loss = 'def miss(truth, scores):\n    return ops.abs(truth - ops.cast(scores > 0.5, "float32"))'
    card = card_of(either_kernel, loss, with_loss("miss"), "model.fit(x, x[:, :1] > 0, verbose=0)")
    assert card.cause == "model.no-gradients"
    either_kernel.apply(card)
    assert either_kernel.value("model.get_weights()[1][0] != 0")


def test_healthy_masks_get_no_card(on_jax):
    on_jax.run(
        'def masked(truth, scores):\n    return ops.cast(scores > 0.5, "float32") * ops.abs(truth - scores)',
        with_loss("masked"),
        "model.fit(x, x[:, :1], verbose=0)",
        CLASSIFIER,
        "model.fit(x, y - 1, sample_weight=(y > 0) * 1.0, verbose=0)",
    )
    assert on_jax.last() is None


def test_numpy_in_a_loss_becomes_keras_ops(either_kernel):
    loss = "def rmse(truth, scores):\n    return np.sqrt(np.mean(np.square(truth - scores)))"
    card = either_kernel.diagnose(loss, with_loss("rmse"), "model.fit(x, x[:, :1], verbose=0)")
    assert "ops.sqrt(ops.mean(ops.square(truth - scores)))" in card.fixes[0].edits[0].new
    either_kernel.apply(card)


@pytest.mark.parametrize(
    ("body", "mended"),
    [("ops.matmul(x, self.row)", "ops.swapaxes(self.row, -1, -2)"), ("(x + self.dense(x))[:, :1]", "Dense(4)")],
)
def test_operands_that_disagree_are_named_and_mended(either_kernel, body, mended):
    net = f"""
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.row, self.dense = self.add_weight(shape=(1, 4)), layers.Dense(3)
            def call(self, x):
                return {body}
    """
    card = either_kernel.diagnose(net, "model = Net()\nscores = model.predict(x, verbose=0)")
    assert card.cause == "model.op-shape" and mended in card.fixes[0].edits[0].new
    either_kernel.apply(card)
    assert either_kernel.value("scores.shape") == [16, 1]


def test_a_fix_is_checked_on_a_model_without_weights_and_takes_in_the_next_fault(either_kernel):
    model = CLASSIFIER.replace("Input((4,))", "Input((5,))").replace("sparse_", "")
    card = either_kernel.diagnose(model, "model.fit(x, y, verbose=0)")
    assert card.fixes[0].checked == "static" and "Also" in card.text
    either_kernel.apply(card)


def test_accuracy_is_chosen_anew_for_the_mended_labels(either_kernel):
    smoothed = 'keras.losses.CategoricalCrossentropy(label_smoothing=0.1), metrics=["accuracy"]'
    model = CLASSIFIER.replace('"sparse_categorical_crossentropy"', smoothed)
    either_kernel.apply(either_kernel.diagnose(model, "history = model.fit(x, y, verbose=0)"))
    assert either_kernel.value("sorted(history.history)") == ["accuracy", "loss"]


def test_a_name_that_a_model_lacks_is_keras_affair(on_torch):
    card = on_torch.diagnose(CLASSIFIER, "model.fit_generator(iter([(x, y)]), steps_per_epoch=1)")
    assert card.cause == "api.keras3"


@pytest.mark.parametrize("sizes", ["20, 2", "32, 1"])
def test_ids_and_positions_are_followed_into_the_users_layer(either_kernel, sizes):
    tokens = """
        class Tokens(layers.Layer):
            def __init__(self, words, length):
                super().__init__()
                self.words, self.places = layers.Embedding(words, 1), layers.Embedding(length, 1)
            def call(self, ids):
                return self.words(ids) + self.places(ops.arange(ops.shape(ids)[-1]))
    """
    model = f'model = keras.Sequential([Tokens({sizes})])\nmodel.compile("sgd", "mse")'
    card = card_of(either_kernel, tokens, "ids = np.arange(32).reshape(16, 2)", model, "model.predict(ids, verbose=0)")
    assert card.cause == "model.index-out-of-range" and card.confidence == "confirmed"
    either_kernel.apply(card)
    assert either_kernel.value("[table.input_dim for table in model.layers[0]._layers]") == [32, 2]


def test_a_tensor_of_the_back_end_is_read_as_data(either_kernel):
    card = either_kernel.diagnose(
        CLASSIFIER, "rows = ops.convert_to_tensor(x)\nrow = rows[0]", "p = model.predict(row)"
    )
    assert "`row` is one sample" in card.headline
    either_kernel.apply(card)
    assert either_kernel.value("p.shape") == [1, 3]


def test_labels_are_renumbered_where_they_enter_a_loader(on_torch):
    loader = "train = DataLoader(TensorDataset(torch.from_numpy(x), torch.tensor(y * 7 - 1)), batch_size=8)"
    card = on_torch.diagnose(LOADERS, loader, CLASSIFIER, "model.fit(train, verbose=0)")
    assert "hold -1 to 13" in card.headline
    on_torch.apply(card)
    assert on_torch.value("train.dataset.tensors[1].tolist() == y.tolist()")


def test_a_loader_is_read_through_subsets_without_running_the_users_code(on_torch):
    rows = """
        class Rows(Dataset):
            def __init__(self, inputs, labels):
                self.inputs, self.labels, self.reads = inputs, labels, 0
            def __len__(self):
                return len(self.inputs)
            def __getitem__(self, index):
                self.reads += 1
                return torch.tensor(self.inputs[index]), self.labels[index]
        rows = Rows(x, y + 3)
        train = DataLoader(random_split(rows, [12, 4])[0], batch_size=4)
    """
    fit = "try:\n    model.fit(train, verbose=0)\nfinally:\n    reads, state = rows.reads, torch.get_rng_state()"
    card = on_torch.diagnose(LOADERS, rows, CLASSIFIER, fit)
    assert "12 of 12 labels" in card.text
    assert on_torch.value("[reads == rows.reads, state.equal(torch.get_rng_state())]") == [True, True]
    assert on_torch.value("'tensorflow' in __import__('sys').modules") is False
