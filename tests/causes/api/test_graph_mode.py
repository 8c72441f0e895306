import pytest
from binary_task import MODEL, broken
from gpu_errors import cause_of
from scenarios import REGRESSOR, Scenario, each
from wordings import in_keras

import gpudoctor

CAUSE = "api.graph-mode"
FIT_WITH_LOSS = 'model.compile("sgd", loss)\n--\nhistory = model.fit(X, y.astype("float32"), batch_size=5)'
CHOOSES = "loss(tf.constant([0.5, 3.0]), tf.zeros(2)).numpy().tolist() == [0.25, 3.0]"
SCENARIOS = {
    "files read in map": broken(
        """
        import os
        for number, row in enumerate(X):
            np.save(f'{number}.npy', row)
        def load(path, label):
            return np.load(os.path.join('.', path)), label
        --
        ds = tf.data.Dataset.from_tensor_slices(([f'{n}.npy' for n in range(16)], y)).map(load, num_parallel_calls=2)
        history = build().fit(ds.batch(5), verbose=0)
        """,
        "`load`",
        "np.array_equal([row for row, _ in ds], X) and ds.element_spec[0].shape == (4,)",
        confidence="likely",
    ),
    "NumPy in a loss": broken(
        """
        def rmse(y_true, y_pred):
            return np.sqrt(np.mean((y_true.numpy() - y_pred.numpy()) ** 2))
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', rmse)
        --
        losses = model.fit(X, y, epochs=2, verbose=0).history['loss']
        """,
        "`rmse`",
        "losses[1] < losses[0] and not model.run_eagerly",
        confidence="likely",
    ),
    "NumPy in a metric": broken(
        """
        def middle(y_true, y_pred):
            return np.median(y_pred.numpy())
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse', metrics=[middle])
        --
        history = model.fit(X, y, verbose=0)
        """,
        "`middle`",
        "np.isfinite(history.history['middle']).all()",
        confidence="likely",
    ),
    "a step that keeps its losses": broken(
        """
        losses = []
        @tf.function
        def step(x):
            losses.append(tf.reduce_sum(x).numpy())
        --
        for row in X:
            step(row)
        """,
        "`step`",
        "np.allclose(losses, X.sum(1))",
        confidence="likely",
    ),
    "a batch size of None": broken(
        """
        def flat(batch):
            return tf.reshape(batch, (batch.shape[0], 2, 2))
        --
        sizes = [len(it) for it in tf.data.Dataset.from_tensor_slices(X).batch(10).map(flat)]
        """,
        "`flat`",
        "sizes == [10, 6]",
        confidence="likely",
    ),
    "a layer made in call": broken(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.hidden = layers.Dense(2)
            def call(self, x):
                return layers.Dense(1)(self.hidden(x))
        model = Net()
        model.compile('sgd', 'mse')
        --
        model.fit(X, y, verbose=0)
        """,
        "`Dense`",
        "len(model.trainable_weights) == 4 and np.array_equal(model(X), model(X))",
        confidence="likely",
    ),
    "a variable that is only read": broken(
        """
        @tf.function
        def weigh(x):
            return x * tf.Variable([1.0, 2.0, 3.0, 4.0])
        --
        result = weigh(X)
        """,
        "`weigh`",
        "np.allclose(result, X * [1, 2, 3, 4])",
        confidence="likely",
    ),
    "one step for two optimizers": broken(
        """
        first, second = build(), build()
        fast = keras.optimizers.Adam()
        slow = keras.optimizers.Adam()
        @tf.function
        def step(model, optimizer):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(X) ** 2)
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        --
        for _ in range(2):
            step(first, fast)
            step(second, slow)
        """,
        "`step`",
        "int(slow.iterations) == 2",
        confidence="likely",
    ),
    "one step for two models": broken(
        """
        @tf.function
        def step(model, optimizer):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(X) ** 2)
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        def run():
            model, optimizer = build(), keras.optimizers.Adam()
            step(model, optimizer)
            return int(optimizer.iterations)
        --
        steps = [run(), run()]
        """,
        "`step`",
        "steps == [1, 1]",
        confidence="likely",
    ),
    "a layer made in a traced function": Scenario(
        """
        @tf.function
        def project(rows):
            return layers.Dense(2)(rows)
        --
        out = project(X)
        """,
        "makes a new `Dense`",
        "np.array_equal(out, project(X))",
        confidence="likely",
    ),
    "a layer made in a model without init": Scenario(
        """
        class Net(keras.Model):
            def call(self, rows):
                return layers.Dense(1)(rows)
        model = Net()
        model.compile("sgd", "mse")
        --
        model.fit(X, y)
        """,
        "makes a new `Dense`",
        "len(model.weights) == 2",
        confidence="likely",
    ),
    "a running total in a traced function": Scenario(
        """
        @tf.function
        def add_up(values):
            total = tf.Variable(0)
            total.assign_add(values[0] + values[1])
            return total
        --
        out = add_up(tf.constant([1, 2]))
        """,
        "new variable",
        "out == 3",
        confidence="likely",
    ),
    "the length of a symbolic batch": Scenario(
        """
        @tf.autograph.experimental.do_not_convert
        def size(batch):
            return len(batch)
        --
        out = list(slices(X).batch(8).map(size))
        """,
        "unknown while",
        "out == [8, 8, 4]",
        confidence="likely",
    ),
    "numpy in a model that xla compiles": Scenario(
        """
        def doubled(labels, scores):
            return sorted(scores.numpy().ravel())[0] * 2
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse", metrics=[doubled], jit_compile=True)
        --
        history = model.fit(X, y)
        """,
        "symbolic tensors",
        '"doubled" in history.history',
        confidence="likely",
    ),
    "if and else": Scenario(
        "def loss(a, b):\n  gap = abs(a - b)\n  if gap < 1:\n    out = gap**2\n  else:\n    out = gap\n  return out\n"
        + FIT_WITH_LOSS,
        "tf.where",
        CHOOSES,
        REGRESSOR,
        confidence="likely",
    ),
    "an early return": Scenario(
        "def loss(a, b):\n  gap = tf.abs(a - b)\n  if gap < 1:\n    return gap**2\n  return gap\n" + FIT_WITH_LOSS,
        "tf.where",
        CHOOSES,
        REGRESSOR,
        confidence="likely",
    ),
    "a conditional expression": Scenario(
        "def loss(a, b):\n  gap = tf.abs(a - b)\n  return gap**2 if gap < 1 else gap\n" + FIT_WITH_LOSS,
        "tf.where",
        CHOOSES,
        REGRESSOR,
        3,
        confidence="likely",
    ),
    "a method of the array": Scenario(
        "def loss(a, b):\n  return (a - b) ** 2 / a.numpy().max(axis=0)\n" + FIT_WITH_LOSS,
        "tf.reduce_max(a, axis=0)",
        "np.isfinite(history.history['loss'][0])",
        REGRESSOR,
        confidence="likely",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("NotImplementedError: Cannot convert a symbolic tf.Tensor (a:0) to a numpy array.", "NumPy"),
        ("TypeError: expected str, bytes or os.PathLike object, not SymbolicTensor", "Python"),
        ("ValueError: tf.function-decorated function tried to create variables on non-first call.", "variables"),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "TypeError: expected str, bytes or os.PathLike object, not Tensor",
        "TypeError: unsupported operand type(s) for *: 'NoneType' and 'int'",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_loss_is_never_run_through_numpy(notebook):
    loss = "def robust(y_true, y_pred):\n    return np.median(y_true - y_pred)"
    diagnosis = notebook.diagnose(MODEL, loss, "model = build()\nmodel.compile('sgd', robust)", "model.fit(X, y)")
    assert diagnosis.cause == CAUSE and "robust" in diagnosis.headline and not diagnosis.fixes


EXCERPTS = [
    "TypeError: tf.Graph captured an external symbolic tensor. The symbolic tensor 'mul_3:0' "
    "created by node 'mul_3' is captured by the tf.Graph being executed as an input.",
    "AttributeError: in user code:\n\n    AttributeError: 'Tensor' object has no attribute 'split'",
    "TypeError: path should be path-like or io.BytesIO, not <class 'tensorflow.python.framework.ops.SymbolicTensor'>",
    "ValueError: Tensor-typed variable initializers must either be wrapped in an init_scope or "
    "callable when building functions.",
    "ValueError: Cannot convert a partially known TensorShape (None, 4) to a Tensor.",
    "TypeError: Could not build a TypeSpec for KerasTensor(type_spec=TensorSpec(shape=(None, 4)))"
    " of unsupported type <class 'keras.engine.keras_tensor.KerasTensor'>.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "TypeError: Using a `tf.Tensor` as a Python `bool`",
    "RuntimeError: Cannot get value inside Tensorflow graph function.",
    "RuntimeError: Detected a call to `Model.predict` inside a `tf.function`.",
    "ValueError: 'total' has shape (1,) before the loop, but shape (2,) after one iteration.",
    "ValueError: 'best' is None at the end of the else branch.",
    "TypeError: To be compatible with tf.function, Python functions must return zero or more Tensors",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE
