"""Held-out data must mean to the model what the training data meant."""

import pytest
from scenarios import DATA

TOOLS = """
def trained(inputs, labels, *first):
    made = stack(inputs.shape[1:], *first, layers.Flatten(), layers.Dense(1))
    made.compile("sgd", "mse")
    return made
table = pd.DataFrame(X * 50 + 100, columns=list("abcd")).assign(id=range(20))
train, test, FEATURES = table[:15].copy(), table[15:].copy(), list("badc")
pixels = (images * 255).astype("uint8")
texts, new = ["good film", "bad film"] * 10, ["a very good plot with a bad end to the film"]
"""
TRAIN = "model = trained(inputs, y)\nmodel.fit(inputs, y[:len(inputs)])"
EMBED = "model = trained(inputs, y, layers.Embedding(int(np.max(inputs)) + 1, 2))\nmodel.fit(inputs, y)"
SCALER = "from sklearn.preprocessing import StandardScaler\nscaler = StandardScaler()\n"
SCALINGS = {
    "a_constant": ("inputs = pixels.astype('float32')\ninputs /= 255", "pixels[0]", "inputs[:1]"),
    "not_twice": ("inputs = pixels / 255", "images[0]", "images[:1]"),
    "a_helper_and_another_size": (
        "def scaled(batch):\n    return batch / 127.5 - 1\ninputs = scaled(pixels)",
        "pixels[:, :4, :4]",
        "scaled(tf.image.resize(pixels[:, :4, :4], (8, 8)))",
    ),
    "a_pipeline": ("inputs = pixels / 255", "slices(pixels)", "inputs"),
    "a_log_and_statistics": (
        "logs = np.log1p(train[FEATURES])\nmean, std = logs.mean(), logs.std()\ninputs = ((logs - mean) / std).values",
        "np.log1p(test[FEATURES]).values[0]",
        "((np.log1p(test[FEATURES]) - mean) / std).values[:1]",
    ),
    "a_scaler_after_the_columns": (
        SCALER + "inputs = scaler.fit_transform(train[FEATURES])",
        "test.values",
        "scaler.transform(test[FEATURES])",
    ),
    "a_scaler_before_the_reshape": (
        SCALER + "inputs = scaler.fit_transform(train[FEATURES].values).reshape(-1, 4, 1, 1)",
        "test[FEATURES].values",
        "scaler.transform(test[FEATURES].values).reshape(-1, 4, 1, 1)",
    ),
}


@pytest.mark.parametrize(("prepare", "passed", "meant"), SCALINGS.values(), ids=SCALINGS)
def test_data_that_is_brought_into_shape_is_scaled_too(notebook, prepare, passed, meant):
    if "sklearn" in prepare:
        pytest.importorskip("sklearn")
    found = notebook.diagnose(DATA + TOOLS, prepare, TRAIN, f"result = model.predict({passed})")
    assert found.fixes[0].grade == "likely", found.text
    notebook.apply(found)
    assert notebook.value(f"bool(np.allclose(result, model({meant}), atol=1e-4))"), found.text


@pytest.mark.parametrize(
    "prepare",
    [
        "train['a'] = np.log(train['a'])\ninputs = train[FEATURES]",
        "inputs = train[FEATURES].values\ninputs = (inputs - inputs.mean(0)) / inputs.std(0)",
    ],
    ids=["one_column", "lost_statistics"],
)
def test_a_step_that_cannot_be_repeated_makes_a_guess(notebook, prepare):
    passed = "test" if "log" in prepare else "test[FEATURES].values[0]"
    found = notebook.diagnose(DATA + TOOLS, prepare, TRAIN, f"model.predict({passed})")
    assert found.fixes[0].grade == "guess" and "seems to lack" in found.text


@pytest.mark.parametrize(
    "again",
    [
        "other = layers.TextVectorization(output_sequence_length=12)\nother.adapt(new)\nids = other(new)",
        "words.adapt(new)\nids = words(new)",
        "words = layers.TextVectorization(output_sequence_length=12)\nwords.adapt(new)\nids = words(new)",
    ],
    ids=["another", "refitted", "rebound"],
)
def test_text_is_encoded_with_the_vocabulary_of_the_training(notebook, again):
    first = "words = layers.TextVectorization(output_sequence_length=12)\nwords.adapt(texts)\ninputs = words(texts)"
    found = notebook.diagnose(
        DATA + TOOLS, first, EMBED, "meant = [1, 1, 3, 1, 1, 1, 4, 1, 1, 1, 2, 0]", again, "model.predict(ids)"
    )
    assert "not by the training's vocabulary" in found.headline
    notebook.apply(found)
    assert notebook.value("np.asarray(ids)[0].tolist() == meant")


@pytest.mark.parametrize(
    "encode",
    [
        "pd.factorize(shops)[0]",
        "shops.astype('category').cat.codes.values",
        "shops.map({shop: n for n, shop in enumerate(shops.unique())}).values",
    ],
    ids=["factorize", "codes", "dict"],
)
def test_categories_that_are_numbered_by_split_get_no_larger_table(notebook, encode):
    found = notebook.diagnose(
        DATA + TOOLS + f"def encode(shops):\n    return {encode}[:, None]",
        "inputs = encode(pd.Series(list('ab') * 10))",
        EMBED,
        "model.predict(encode(pd.Series(list('cba'))))",
    )
    assert "not by the training's vocabulary" in found.headline
    assert not any(fix.kind == "repair" for fix in found.fixes)


def test_nan_weights_at_predict_lead_back_to_the_log_of_the_labels(notebook):
    notebook.run(
        DATA + TOOLS + "logs = np.log(y)",
        "model = trained(X, logs)\nmodel.fit(X, logs, epochs=3)",
        "sales = np.exp(model.predict(X))",
    )
    notebook.apply(notebook.last())
    assert notebook.value("bool(np.allclose(sales, np.expm1(model(X)), atol=1e-4))")
    assert notebook.value("int(model.optimizer.iterations.numpy())") == 3


@pytest.mark.parametrize(("passed", "is_repaired"), [("np.log1p(test).values", True), ("test.values", False)])
def test_an_id_is_left_out_only_under_the_functions_of_the_training(notebook, passed, is_repaired):
    prepare = "inputs = np.log1p(train.drop(columns='id')).values"
    found = notebook.diagnose(DATA + TOOLS, prepare, TRAIN, f"result = model.predict({passed})")
    assert any(fix.kind == "repair" and fix.grade != "guess" for fix in found.fixes) == is_repaired, found.text
    if is_repaired:
        notebook.apply(found)
        assert notebook.value("bool(np.allclose(result, model(np.log1p(test.values[:, :4])), atol=1e-4))")
