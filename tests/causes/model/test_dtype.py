import pytest
from scenarios import Scenario, each
from wordings import SAVED, SIGNATURE, assert_named_however_quoted

import gpudoctor

CAUSE = "model.dtype"
SCENARIOS = {
    "the_same_labels_in_a_helper_that_runs_later": Scenario(
        """
        def error(labels):
            return tf.reduce_mean(labels - tf.ones(20))
        def hits(guesses):
            return tf.equal(tf.round(guesses), tf.constant(y))
        ones = tf.ones(20)
        --
        mean = error(tf.constant(y))
        right = hits(ones)
        """,
        "`labels` is `int64`",
        "right.numpy().sum() == 7",
    ),
    "float_indices": Scenario(
        """
        labels = tf.constant(y, "float32")
        out = tf.one_hot(labels, 3)
        """,
        "needs `int32`",
        "np.array_equal(out, hot)",
    ),
    "a_sum_of_booleans": Scenario(
        """
        def hits(labels):
            return tf.reduce_sum(labels == 0)
        out = hits(tf.constant(y))
        """,
        "bool",
        "out == 7",
        confidence="likely",
    ),
    "an_operand_of_unknown_dtype": Scenario(
        """
        def prices():
            return tf.ones(2, "float64")
        scale = tf.ones(2)
        out = scale * prices()
        """,
        "float64",
        "np.allclose(out, 1)",
        confidence="likely",
    ),
    "a_loss_multiplied_by_a_mask": Scenario(
        """
        def masked(errors, labels):
            mask = labels > 0
            errors *= mask
            return tf.reduce_sum(errors)
        out = masked(tf.constant([1.5, 2.0]), tf.constant([1, 0]))
        """,
        "bool",
        "out == 1.5",
    ),
    "two_masks_multiplied": Scenario(
        """
        def both(labels):
            mask = labels > 0
            mask = mask * (labels < 2)
            return tf.reduce_sum(mask)
        out = both(tf.range(3))
        """,
        "`mask` is `bool`",
        "out == 1",
        keras=3,
    ),
    "a_mask_applied_on_an_earlier_line": Scenario(
        """
        errors, mask = tf.constant([1.5, 2.0]), tf.constant([True, False])
        kept = errors * mask
        out = tf.reduce_sum(kept)
        """,
        "bool",
        "out == 1.5",
    ),
    "a_mask_applied_in_the_sum": Scenario(
        """
        errors, mask = tf.constant([1.5, 2.0]), tf.constant([True, False])
        out = tf.reduce_sum(errors * mask)
        """,
        "bool",
        "out == 1.5",
    ),
    "a_variable_that_a_mask_overwrote": Scenario(
        """
        errors = tf.constant([1.5, 2.0])
        mask = tf.constant([True, False])
        errors *= mask
        out = tf.reduce_sum(errors)
        """,
        "bool",
        "out == 1.5",
    ),
    "inputs and labels in float64": Scenario(
        "def predict(x):\n    return tf.matmul(x, tf.ones((4, 1)))\n"
        "ds = tf.data.Dataset.from_tensor_slices((a, b)).batch(10)\n--\n"
        "out = [predict(x) - label for x, label in ds]",
        "`float64`",
        "len(out) == 2",
        "a, b = np.ones((20, 4)), np.ones((20, 1))",
    ),
}


@pytest.mark.parametrize(
    "text",
    [
        "TypeError: Input 'y' of 'Sub' Op has type float64 that does not match type float32 of argument 'x'.",
        "cannot compute Sub as input #1(zero-based) was expected to be a float tensor but is a double tensor [Op:Sub]",
        "TypeError: `x` and `y` must have the same dtype, got tf.float32 != tf.float64.",
    ],
)
def test_text_names_both_dtypes(text):
    found = gpudoctor.explain(text)
    assert found.cause == "model.dtype" and "`float32` and `float64`" in found.headline


def test_near_miss():
    assert gpudoctor.explain("RuntimeError: expected scalar type Float but found Double") is None


def test_the_cast_comes_before_arithmetic_that_would_wrap(notebook):
    found = notebook.diagnose(
        "ds = tf.data.Dataset.from_tensor_slices(np.zeros((1, 2), 'uint8'))",
        "ds = ds.map(lambda im: (im - 128) / 128.0)",
    )
    notebook.apply(found)
    assert notebook.value("list(ds)") == [[-1, -1]]


def test_labels_are_cast_once_for_every_line_of_a_loss(notebook):
    found = notebook.diagnose(
        """
        @tf.function
        def loss(labels, p):
            hit = labels * p
            miss = (1 - labels) * (1 - p)
            return hit + miss
        """,
        "out = loss(tf.constant([1, 0]), tf.constant([0.25, 0.25]))",
    )
    assert found.headline == "`labels` is `int32`, but `p` is `float32`"
    assert found.fixes[0].code.count("tf.cast") == 1
    notebook.apply(found)
    assert notebook.value("out") == [0.25, 0.75]


def test_an_op_that_takes_no_integers(notebook):
    found = notebook.diagnose("q = tf.ones((1, 4))", "out = q / tf.sqrt(tf.shape(q)[-1])")
    notebook.apply(found)
    assert notebook.value("out") == [[0.5] * 4]


def test_an_integer_variable_is_made_anew_and_its_input_is_not_truncated(notebook):
    found = notebook.diagnose("total = tf.Variable(0)", "total.assign_add(tf.constant(0.5))")
    notebook.apply(found)
    assert notebook.value("total") == 0.5


def test_several_pipelines_are_converted_at_their_source(notebook):
    found = notebook.diagnose(
        "y = np.ones(2)\ntrain = tf.data.Dataset.from_tensor_slices(y)",
        "valid = tf.data.Dataset.from_tensor_slices(y[:1])",
        "errors = [tf.ones(()) - it for it in train] + [it - tf.ones(()) for it in valid]",
    )
    notebook.apply(found)
    assert notebook.value("errors") == [0, 0, 0]


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


WORDINGS = [
    SIGNATURE.format("(2, 6)", "float64"),
    SAVED.format("(2, 6)", "uint8"),
    "TypeError: Cannot convert a list containing a tensor of dtype <dtype: 'int32'> "
    "to <dtype: 'float32'> (Tensor is: x)",
    "TypeError: Unable to build `Dense` layer with non-floating point dtype <dtype: 'int32'>",
    "TypeError: Input 'y' of 'Mul' Op has type int64 that does not match",
    "ValueError: Tensor conversion requested dtype float32",
    "InvalidArgumentError: cannot compute Mul as input #1(zero-based) was expected to be a",
    "InvalidArgumentError: Expects arg[0] to be float but uint8 is provided",
    "InvalidArgumentError: Binary op add with different element types: f32[4] and f16[4].",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


def test_a_float64_constant_that_would_fail_next_is_cast_too(notebook):
    found = notebook.diagnose(
        """
        def pinball(counts, outputs):
            shares = tf.constant(np.array([0.5]))
            error = counts - outputs
            return shares * error
        """,
        "loss = pinball(tf.constant([3]), tf.constant([1.0]))",
    )
    notebook.apply(found)
    assert notebook.value("loss.numpy()") == [1]
