import pytest
from binary_task import broken
from gpu_errors import cause_of
from scenarios import REGRESSOR, Scenario, each
from wordings import importing, in_keras

import gpudoctor

CAUSE = "api.tf1"
SCENARIOS = {
    "every old name and keyword": broken(
        """
        def scale(x):
            return tf.to_float(x) * tf.rsqrt(tf.reduce_sum(tf.square(x), reduction_indices=1, keep_dims=True))
        --
        noise = tf.truncated_normal([2])
        unit = scale(X)
        kept = tf.nn.dropout(unit, keep_prob=1.0)
        with tf.gfile.GFile('note.txt', 'w') as file:
            file.write('done')
        optimizer = tf.train.AdamOptimizer(0.5)
        """,
        "tf.truncated_normal",
        "np.allclose(np.linalg.norm(kept, axis=1), 1) and open('note.txt').read() == 'done' and "
        "float(optimizer.learning_rate) == 0.5",
        confidence="likely",
    ),
    "a keyword": broken(
        """
        means = tf.reduce_mean(X, 1, keep_dims=True)
        """,
        "keepdims",
        "means.shape == (16, 1)",
        confidence="likely",
    ),
    "a keep_prob that is a choice": broken(
        """
        training = False
        --
        kept = tf.nn.dropout(X, keep_prob=0.5 if training else 1.0)
        """,
        "rate",
        "np.allclose(kept, X)",
        confidence="likely",
    ),
    "a session that trains": broken(
        """
        weights = tf.Variable(tf.zeros([4, 1]))
        --
        inputs = tf.placeholder(tf.float32, [None, 4])
        loss = tf.reduce_mean(tf.square(tf.matmul(inputs, weights) - y))
        step = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            losses = [session.run([loss, step], {inputs: X})[0] for _ in range(3)]
        """,
        "tf.placeholder",
        "losses[-1] < losses[0] and tf.executing_eagerly()",
        confidence="likely",
    ),
    "a session on tensors from an earlier cell": broken(
        """
        total = tf.constant(2) + tf.constant(3)
        --
        result = tf.compat.v1.Session().run(total)
        """,
        "graph code",
        "result == 5",
        confidence="likely",
    ),
    "a one-shot iterator": broken(
        """
        first = tf.data.Dataset.range(3).make_one_shot_iterator().get_next()
        """,
        "make_one_shot_iterator",
        "first == 0",
        confidence="likely",
    ),
    "old layers": broken(
        """
        hidden = tf.layers.dense(tf.constant(X), 3, activation=tf.nn.relu)
        """,
        "layers.Dense",
        "hidden.shape == (16, 3)",
        confidence="likely",
    ),
    "the value of a size": Scenario(
        "width = tf.constant(X).get_shape()[1].value", ".value", "width == 4", confidence="likely"
    ),
    "a session that nothing uses": Scenario(
        "session = tf.Session(config=tf.ConfigProto())\nout = model.predict(X)",
        "ConfigProto",
        "tf.executing_eagerly()",
        REGRESSOR,
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("AttributeError: module 'tensorflow' has no attribute 'random_normal'", "`tf.random.normal`"),
        ("AttributeError: module 'tensorflow._api.v2.train' has no attribute 'Saver'", "compat.v1.train.Saver"),
        ("ModuleNotFoundError: No module named 'tensorflow.contrib'", "tf.contrib"),
        ("RuntimeError: tf.placeholder() is not compatible with eager execution.", "graph code"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "AttributeError: module 'tensorflow' has no attribute 'reduce_meen'",
        "AttributeError: module 'requests' has no attribute 'placeholder'",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


EXCERPTS = [
    importing("detector", "ModuleNotFoundError: No module named 'tensorflow.contrib'"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "ValueError: Variable head/kernel already exists, disallowed. Did you mean to set reuse=True",
    "ValueError: Cannot evaluate tensor using `eval()`: No default session is registered.",
    'ValueError: Tensor("a:0") must be from the same graph as Tensor("b:0").',
    "RuntimeError: `get_session` is not available when using TensorFlow 2.0.",
    "RuntimeError: Graph is finalized and cannot be modified.",
    "FailedPreconditionError: Error while reading resource variable head/bias from Container: localhost.",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE
