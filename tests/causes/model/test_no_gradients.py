import textwrap

import pytest
from gpu_errors import cause_of
from scenarios import DATA, Scenario, each
from wordings import KERAS_FRAME, assert_named_however_quoted

import gpudoctor

SETUP = """
X = rng.random((8, 2)).astype('float32')
y = X[:, :1].round()
net = keras.Sequential([keras.Input((2,)), layers.Dense(1, activation='sigmoid')])
optimizer = keras.optimizers.SGD(0.1)
before = net.get_weights()[0]
"""
STEP = """
def step():
{}
    optimizer.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.trainable_weights))
"""
LEARNT = "bool((net.get_weights()[0] != before).any())"
CAUSE = "model.no-gradients"
SCENARIOS = {
    "a_variable_of_integers": Scenario(
        """
        w = tf.Variable(4)
        --
        with tf.GradientTape() as tape:
            loss = w * w
        slope = tape.gradient(loss, w).numpy()
        """,
        "`w` is int32",
        "isinstance(w, tf.Variable) and slope == 8",
    ),
    "saliency_for_a_numpy_array_and_a_frozen_model": Scenario(
        """
        model = stack((4,), layers.Dense(3))
        model.trainable = False
        row = X[:1].astype("float64")
        --
        with tf.GradientTape() as tape:
            score = model(row)[:, 1]
        saliency = tape.gradient(score, row).numpy()
        """,
        "`row` is a NumPy array",
        "np.allclose(saliency[0], model.get_weights()[0][:, 1]) and not model.trainable",
    ),
    "a_numpy_array_is_watched": Scenario(
        """
        with tf.GradientTape() as tape:
            tape.watch(X)
            total = tf.reduce_sum(X * X)
        slopes = tape.gradient(total, X)
        """,
        "`X` is a NumPy array",
        "np.allclose(slopes, 2 * X)",
    ),
    "integer_pixels_in_a_helper_that_has_returned": Scenario(
        """
        pixels = (X * 255).astype("uint8")
        def slopes_of(batch):
            batch = tf.convert_to_tensor(batch)
            with tf.GradientTape() as tape:
                tape.watch(batch)
                total = tf.reduce_sum(3 * tf.cast(batch, tf.float32))
            return tape.gradient(total, batch)
        --
        slopes = slopes_of(pixels).numpy()
        """,
        "`batch` is uint8",
        "(slopes == 3).all() and pixels.dtype == 'uint8'",
        confidence="likely",
    ),
    "second_derivatives_on_nested_tapes": Scenario(
        """
        x, t = tf.constant([2.0]), tf.constant([5.0])
        --
        with tf.GradientTape() as outer:
            with tf.GradientTape(persistent=True) as inner:
                u = x**3 * t
            u_x = inner.gradient(u, x)
        u_t = inner.gradient(u, t)
        u_xx = outer.gradient(u_x, x)
        residual = u_t - u_xx
        """,
        "does not watch it",
        "np.allclose(residual, 8 - 60)",
    ),
    "a_variable_replaced_by_its_update": Scenario(
        """
        w = tf.Variable(4.0)
        --
        for step in range(2):
            with tf.GradientTape() as tape:
                loss = w * w
            slope = tape.gradient(loss, w)
            w = (w - 0.25 * slope)
        """,
        "plain tensor",
        "isinstance(w, tf.Variable) and w == 1",
    ),
    "the_weights_of_another_model": Scenario(
        """
        teacher = stack((4,), layers.Dense(1))
        student = stack((4,), layers.Dense(1))
        optimizer = keras.optimizers.SGD()
        --
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((student(X) - 9) ** 2)
        slopes = tape.gradient(loss, teacher.trainable_weights)
        optimizer.apply_gradients(zip(slopes, teacher.trainable_weights))
        """,
        "comes from `student`",
        "student.get_weights()[1] > 0 == teacher.get_weights()[1]",
    ),
    "a_frozen_model": Scenario(
        """
        model, optimizer = stack((4,), layers.Dense(1)), keras.optimizers.SGD()
        model.trainable = False
        --
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((model(X) - 9) ** 2)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        """,
        "is frozen",
        "model.get_weights()[1] > 0",
        keras=3,
    ),
    "compiled_without_a_loss": Scenario(
        """
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd")
        model.fit(X, y)
        """,
        "sets no loss",
        'model.loss == "sparse_categorical_crossentropy"',
    ),
    "a_numpy_sum_along_an_axis": Scenario(
        """
        w, optimizer = tf.Variable(1.0), keras.optimizers.SGD()
        --
        with tf.GradientTape() as tape:
            errors = (w * X) ** 2
            loss = tf.reduce_max(errors.numpy().sum(axis=1))
        optimizer.apply_gradients(zip(tape.gradient(loss, [w]), [w]))
        """,
        "leaves TensorFlow",
        "np.isclose(loss, (X**2).sum(1).max()) and w != 1",
        confidence="likely",
    ),
    "a_threshold_in_a_loss": Scenario(
        """
        def loss(labels, scores):
            return tf.reduce_mean((labels - tf.cast(scores > 0.5, "float32")) ** 2)
        model = stack((4,), layers.Dense(1, "sigmoid"))
        model.compile("sgd", loss)
        model.fit(X, hot[:, :1])
        """,
        "hard threshold",
        "loss(tf.ones(1), tf.constant([0.75])) == 0.0625",
        confidence="likely",
    ),
    "a_threshold_on_logits": Scenario(
        """
        def loss(labels, scores):
            return tf.reduce_mean((labels - tf.cast(scores > 0, "float32")) ** 2)
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", loss)
        model.fit(X, hot[:, :1])
        """,
        "hard threshold",
        "0 <= loss(tf.ones(1), tf.constant([9.0])) < 0.01",
        confidence="likely",
    ),
    "the_best_class_as_a_number": Scenario(
        """
        def loss(grades, scores):
            return tf.reduce_mean(tf.abs(grades - tf.cast(tf.argmax(scores, axis=-1), "float32")))
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", loss)
        model.fit(X, y.astype("float32"))
        """,
        "gives an index",
        "loss(tf.zeros(1), tf.constant([[0.0, 0, 1]])) == 2",
        confidence="likely",
    ),
    "a_model_that_rounds_its_output": Scenario(
        """
        model = stack((4,), layers.Dense(1), layers.Lambda(lambda it: tf.round(it)))
        model.compile("sgd", "mse")
        model.fit(X, y + 9)
        """,
        "The model passes on no gradient",
        "model.get_weights()[1] > 0",
        confidence="likely",
    ),
    "an_autoencoder_on_a_pipeline": Scenario(
        """
        model = stack((4,), layers.Dense(4))
        model.compile("sgd", "mse")
        ds = slices(X).batch(10)
        history = model.fit(ds, validation_data=ds)
        """,
        "no labels",
        '"val_loss" in history.history',
    ),
    "a_subclassed_autoencoder_whose_validation_has_targets": Scenario(
        """
        class Coder(keras.Model):
            def __init__(self):
                super().__init__()
                self.down, self.up = layers.Dense(2), layers.Dense(4)
            def call(self, x):
                decoded = self.up(self.down(x))
                return decoded
        model = Coder()
        model.compile("sgd", "mse")
        ds, pairs = slices(X).batch(10), slices((X, X)).batch(10)
        --
        history = model.fit(ds, validation_data=pairs)
        score = model.evaluate(ds)
        """,
        "no labels|[likely",
        'np.isclose(history.history["val_loss"][0], score)',
    ),
    "an_unbuilt_autoencoder": Scenario(
        """
        model = keras.Sequential([layers.Dense(2), layers.Dense(4)])
        model.compile("sgd", "mse")
        ds = slices(X).batch(10)
        --
        history = model.fit(ds, validation_data=ds)
        """,
        "no labels|[likely",
        '"val_loss" in history.history',
    ),
    "a_one_hot_of_the_best_class": Scenario(
        """
        def loss(labels, scores):
            return tf.reduce_mean(labels - tf.one_hot(tf.argmax(scores, -1), 3))
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", loss)
        model.fit(X, hot)
        """,
        "gives an index",
        "loss(tf.ones(2), tf.constant([0.5, 0.5])) == 0.5",
        confidence="likely",
    ),
    "a_cast_to_integers_in_a_loss": Scenario(
        """
        def loss(labels, scores):
            return tf.reduce_mean((labels - tf.cast(tf.cast(scores, "int32"), "float32")) ** 2)
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", loss)
        model.fit(X, X[:, :1])
        """,
        "makes integers",
        "loss(tf.ones(1), tf.constant([1.5])) == 0.25",
        confidence="likely",
    ),
}


def test_text():
    assert gpudoctor.explain("ValueError: No gradients provided for any variable.").cause == "model.no-gradients"
    assert "`ArgMax`" in gpudoctor.explain("LookupError: gradient registry has no entry for: ArgMax").headline


def test_another_none_is_not_ours(notebook):
    assert notebook.diagnose("scale = None", "0.1 * scale") is None


def test_a_rounded_prediction_in_a_loss(notebook):
    found = notebook.diagnose(
        SETUP
        + "def overlap(t, p):\n    p = tf.round(p)\n    return -tf.reduce_sum(t * p)\nnet.compile('sgd', overlap)",
        "net.fit(X, y, verbose=0)",
    )
    assert found.headline.startswith("`overlap` passes on no gradient: `tf.round(p)`")
    notebook.apply(found)
    assert notebook.value(LEARNT)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("p = net(X)\nwith tf.GradientTape() as tape:\n    loss = tf.reduce_mean(p - y)", "`p = net(X)` runs outside"),
        ("with tf.GradientTape() as tape:\n    p = net(X)\nloss = tf.reduce_mean(p - y)", "`loss = tf.reduce_mean"),
        ("with tf.GradientTape() as tape:\n    loss = tf.reduce_mean(net.predict(X) - y)", "`net.predict(X)` returns"),
        ("with tf.GradientTape() as tape:\n    loss = tf.constant(np.mean(net(X).numpy()))", "leaves TensorFlow"),
    ],
)
def test_what_a_tape_cannot_follow(notebook, body, said):
    found = notebook.diagnose(SETUP, STEP.format(textwrap.indent(body, "    ")), "step()")
    assert said in found.headline
    notebook.apply(found)
    assert notebook.value(LEARNT)


def test_a_loss_that_moves_into_the_tape_overwrites_no_variable(notebook):
    step = """
def step(target):
    with tf.GradientTape() as tape:
        p = net(X)
    slopes = tape.gradient(tf.reduce_mean(p - target), net.trainable_weights)
    optimizer.apply_gradients(zip(slopes, net.trainable_weights))
    return target
"""
    notebook.apply(notebook.diagnose(SETUP, step, "returned = step(y)"))
    assert notebook.value(f"returned is y and {LEARNT}")


def test_labels_that_were_left_out(notebook):
    found = notebook.diagnose(SETUP + "net.compile('sgd', 'mse')", "net.fit(X, verbose=0)")
    assert found.fixes[0].title == "Pass `y` as the labels"
    notebook.apply(found)
    assert notebook.value(LEARNT)


def test_inputs_as_targets_are_a_guess_where_labels_suit_too(notebook):
    line = "X = X[:, :1]\nnet = keras.Sequential([keras.Input((1,)), layers.Dense(1)])\nnet.compile('sgd', 'mse')"
    found = notebook.diagnose(SETUP + line, "net.fit(X, verbose=0)")
    assert found.fixes[0].title == "Pass `y` as the labels"
    assert [fix.grade for fix in found.fixes] == ["guess", "guess"]


def test_an_input_that_is_not_watched(notebook):
    found = notebook.diagnose(
        SETUP + "image = tf.constant(X)",
        "with tf.GradientTape() as tape:\n    loss = net(image)\nslope = tape.gradient(loss, image)\n"
        "signs = tf.sign(slope)",
    )
    notebook.apply(found)
    assert notebook.value("bool((signs.numpy() == np.sign(before.T)).all())")


def test_a_forward_pass_that_other_code_needs_also_stays(notebook):
    body = "p = net(X)\nseen.append(p)\nwith tf.GradientTape() as tape:\n    loss = tf.reduce_mean(p - y)"
    notebook.apply(notebook.diagnose(SETUP + "seen = []", STEP.format(textwrap.indent(body, "    ")), "step()"))
    assert notebook.value(LEARNT)


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_threshold_on_a_quantity(notebook):
    found = notebook.diagnose(
        DATA,
        """
        def loss(labels, prices):
            return tf.reduce_mean((labels - tf.cast(prices > 100, "float32")) ** 2)
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", loss)
        model.fit(X, hot[:, :1])
        """,
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "likely", [])
    assert "hard threshold" in found.text


WORDINGS = [
    "ValueError: None values not supported.",
    "ValueError: No gradients provided for",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


def test_none_in_a_loss_is_missing_labels_unless_the_users_code_made_it():
    in_the_loss = KERAS_FRAME + '  File "/env/site-packages/keras/src/losses/loss.py", line 60, in __call__\n'
    error = "ValueError: None values not supported."
    assert cause_of(in_the_loss + error) == "model.no-gradients"
    assert cause_of(in_the_loss + '  File "train.py", line 9, in dice\n' + error) != "model.no-gradients"


def test_ids_are_not_cast_to_floats(notebook):
    diagnosis = notebook.diagnose(
        DATA + "model = stack((1,), layers.Embedding(3, 2))\nids = tf.constant(y[:, None])",
        "with tf.GradientTape() as tape:\n    score = model(ids)\nsigns = tf.sign(tape.gradient(score, ids))",
    )
    assert diagnosis.cause == CAUSE
    assert not diagnosis.fixes
    assert "`Embedding`" in diagnosis.remedies[0]
