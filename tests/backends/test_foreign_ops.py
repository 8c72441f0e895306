import pytest

pytestmark = pytest.mark.backend

FIT = """
model = keras.Sequential([keras.Input((4,)), {layer}, layers.Dense(1)])
model.compile("sgd", {loss})
history = model.fit({data}, verbose=0)
"""
# Each entry of the table, called with arguments that show a wrong default or a wrong order.
COMPARED = r"""
import types, tensorflow as tf
from gpudoctor.edits.keras_ops import OPS
from gpudoctor.probes.library import look_up
a, b = np.random.default_rng(0).uniform(0.1, 0.9, (2, 3, 3)).astype("float32")
ids, signed = np.array([2, 0, 1], "int32"), a - 0.5
by_parameter = dict(
    axis="1", dtype="'int32'", shape="(1, 9)", multiples="(1, 2)", repeats="2", paddings="[[1, 0], [0, 2]]", axes="1",
    dims="(2, 3)", num_rows="3", start="0.0", stop="1.0", num="3", indices="ids", depth="4", num_classes="4", y="b",
    b="b", condition="a > b", clip_value_min="0.3", clip_value_max="0.6", min_value="0.3", max_value="0.6",
    features="signed * 9", values="[a, b]", tensors="[a, b]", labels="b / b.sum(-1, keepdims=True)", target="b",
    pattern="(1, 0)", num_or_size_splits="3",
)
by_name = {
    **dict.fromkeys(["logical_and", "logical_or", "logical_xor"], ["a > 0.5", "b > 0.5"]),
    **dict.fromkeys(["logical_not", "reduce_any", "reduce_all", "backend.any", "backend.all"], ["a > 0.5"]),
    "broadcast_to": ["a", "(2, 3, 3)"], "fill": ["(2, 3)", "1.5"], "range": ["1", "7", "2"], "reverse": ["a", "[1]"],
    "image.resize": ["a[..., None]", "(5, 4)"], "sparse_softmax_cross_entropy_with_logits": ["ids", "a"],
    "backend.squeeze": ["a[:, None]", "1"], "backend.sqrt": ["signed"], "backend.stack": ["[a, b]"],
    "einsum": ["'ij,kj->ik'", "a", "b"],
}
code, differing = types.SimpleNamespace(spell=str), []
for name, op in OPS.items():
    needed = [each["name"] for each in op.parameters if not (each["may_be_absent"] or each["default"])]
    positional = by_name.get(name, [])
    keywords = {} if positional else {each: by_parameter.get(each, "a") for each in needed}
    values = [eval(text) for text in positional], {key: eval(text) for key, text in keywords.items()}
    homes = ["keras."] if name.startswith("backend.") else ["", "math.", "nn.", "linalg."]
    function = next(filter(None, (look_up(f"tensorflow.{home}{name}") for home in homes)))
    as_tensors = lambda value: tf.constant(value) if isinstance(value, np.ndarray) else value
    given = tf.nest.map_structure(as_tensors, values)
    expected = np.array(function(*given[0], **given[1]))
    ported = eval(op.written(code, op.bound(positional, keywords)))
    result = np.array(keras.tree.map_structure(ops.convert_to_numpy, ported))
    if result.shape != expected.shape or not (op.draws or np.allclose(result, expected, atol=1e-5)):
        differing.append(name)
"""


def diagnose(kernel, definitions, layer="layers.Dense(2)", loss='"mse"', data="x, x[:, :1]"):
    return kernel.diagnose("import tensorflow as tf", definitions, FIT.format(layer=layer, loss=loss, data=data))


def test_each_op_of_the_table_gives_tensorflows_values(on_jax):
    on_jax.run(COMPARED)
    assert on_jax.value("differing") == []


def test_a_loss_and_its_helper_are_ported_and_the_pipeline_is_left(on_jax):
    definitions = """
        def gap(truth, scores):
            return tf.math.squared_difference(tf.cast(truth, tf.float32), scores)
        @tf.function
        def rmse(truth, scores):
            return tf.sqrt(tf.reduce_mean(gap(truth, scores), 1))
        data = tf.data.Dataset.from_tensor_slices(x).map(lambda row: (row, tf.abs(row[:1]))).batch(8)
    """
    card = diagnose(on_jax, definitions, loss="rmse", data="data")
    new = card.fixes[0].edits[0].new
    assert card.cause == "api.keras3" and "Keras runs on JAX" in card.headline
    assert "ops.sqrt(ops.mean(gap(truth, scores), axis=1))" in new and "tf.abs(row[:1])" in new
    on_jax.apply(card)


def test_a_layer_that_draws_gets_a_generator(on_jax):
    noise = """
        class Noise(layers.Layer):
            def call(self, rows):
                return tf.matmul(rows, tf.random.normal((2, tf.shape(rows)[1])), transpose_b=True)
    """
    on_jax.apply(diagnose(on_jax, noise, layer="Noise()"))
    assert on_jax.value("(model.predict(x, verbose=0) != model.predict(x, verbose=0)).all()")


@pytest.mark.parametrize(
    "body",
    [
        "tf.math.lgamma(scores)",
        "tf.split(scores, [1])[0]",
        "tf.reshape(scores, tf.shape(scores) * 1)",
        "tf.norm(scores)",
    ],
)
def test_there_is_no_fix_where_keras_would_mean_something_else(on_jax, body):
    card = diagnose(on_jax, f"def loss(truth, scores):\n    return tf.abs({body})", loss="loss")
    assert card.cause == "api.keras3" and "keeps the meaning" in card.text and not card.fixes
