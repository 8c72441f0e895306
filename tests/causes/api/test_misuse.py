import pytest
from binary_task import MODEL, broken
from gpu_errors import cause_of
from scenarios import DATA, REGRESSOR, Scenario, each
from wordings import in_keras, in_script

import gpudoctor

CAUSE = "api.misuse"
SCENARIOS = {
    "many slips": broken(
        """
        hidden = layers.dense(3, activaton='relu')
        model = keras.Sequential([keras.Input((4,)), hidden, layers.Dense(1, activation='sigmiod')])
        model.compile('adma', 'binary_cross_entropy', metric=['accuracy'])
        history = model.fit(X, y, epoch=2, batchsize=8, verbose=0)
        """,
        "layers.Dense",
        "len(history.history['accuracy']) == 2 and int(model.optimizer.iterations) == 4 and "
        "[layer.activation.__name__ for layer in model.layers] == ['relu', 'sigmoid']",
        confidence="likely",
    ),
    "a metric's name": broken(
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        --
        model.compile('adam', 'mse', metrics=['acuracy'])
        history = model.fit(X, y, verbose=0)
        """,
        "acuracy",
        "'accuracy' in history.history",
        confidence="likely",
    ),
    "history keys": broken(
        """
        history = build(metrics=['accuracy', 'mae']).fit(X, y, validation_split=0.25, verbose=0)
        def curves(run):
            return run.history['acc'], run.history['val_acc'], run.history['val_mean_absolute_error']
        --
        shown = curves(history)
        """,
        "val_mae",
        "shown == tuple(history.history[key] for key in ('accuracy', 'val_accuracy', 'val_mae'))",
        confidence="likely",
    ),
    "a tensor used as an array": broken(
        """
        tensor = tf.constant(X)
        --
        column = tensor.reshape(-1, 1)
        whole = tensor.astype('int32')
        rows = tensor.tolist()
        """,
        "reshape",
        "column.shape == (64, 1) and whole.dtype == tf.int32 and rows == X.tolist()",
        confidence="likely",
    ),
    "a method and an import": broken(
        """
        model = build()
        --
        model.sumary()
        from tensorflow.keras.layers import Dense, Maxpooling2D
        """,
        "summary",
        "Maxpooling2D is layers.MaxPooling2D",
        confidence="likely",
    ),
    "a dataset's keyword": broken(
        """
        ds = tf.data.Dataset.from_tensor_slices(X).shuffle(16).batch(5, drop_reminder=True)
        """,
        "drop_remainder",
        "len(ds) == 3",
        confidence="likely",
    ),
    "class weights in an array": broken(
        """
        model, weights = build(), np.array([0.0, 0.0])
        --
        history = model.fit(X, y, class_weight=weights, verbose=0)
        """,
        "enumerate",
        "history.history['loss'] == [0]",
        confidence="likely",
    ),
    "one optimizer for two models": broken(
        """
        optimizer = keras.optimizers.Adam(0.25)
        build(optimizer=optimizer).fit(X, y, verbose=0)
        model = build()
        model.compile(optimizer, 'mse')
        --
        model.fit(X, y, verbose=0)
        """,
        "`optimizer`",
        "float(model.optimizer.learning_rate) == 0.25 and int(model.optimizer.iterations) == 1",
        confidence="likely",
    ),
    "brackets": broken(
        """
        model = keras.Sequential([keras.Input((2, 2)), layers.Flatten, layers.Dense(1)])
        total = layers.Add()(X, X)
        """,
        "Flatten()",
        "model.output_shape == (None, 1) and np.allclose(total, 2 * X)",
        confidence="likely",
    ),
    "a key in a callback": broken(
        """
        class Stop(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs):
                self.model.stop_training = logs.get('acc') >= 0
        model = build(metrics=['accuracy'])
        --
        history = model.fit(X, y, epochs=3, callbacks=[Stop()])
        """,
        "'accuracy'",
        "history.epoch == [0]",
        confidence="likely",
    ),
    "a callback without a direction": broken(
        """
        def dice(y_true, y_pred):
            return y_true * y_pred
        model, stop = build(metrics=[dice]), keras.callbacks.EarlyStopping(monitor='dice')
        --
        model.fit(X, y, callbacks=[stop])
        """,
        "mode='max'",
        "stop.mode == 'max'",
        keras=3,
        confidence="likely",
    ),
    "an item of a tensor": broken(
        """
        zeros = tf.zeros(3)
        --
        zeros[1] = 2.0
        """,
        "assign",
        "list(zeros.numpy()) == [0, 2, 0]",
        confidence="likely",
    ),
    "class names after a map": broken(
        """
        tf.io.write_file('pets/cat/1.png', tf.io.encode_png(np.zeros((4, 4, 3), 'uint8')))
        train = keras.utils.image_dataset_from_directory('pets', image_size=(4, 4))
        train = train.map(lambda image, label: (image + 1, label))
        --
        classes = train.class_names
        """,
        "class_names",
        "classes == ['cat'] and np.all(next(iter(train))[0] == 1)",
        confidence="likely",
    ),
    "a history read without its dict": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse", metrics=["mae"])
        run = model.fit(X, y)
        --
        out = run["mean_absolute_error"]
        """,
        ".history",
        "len(out) == 1",
        confidence="likely",
    ),
    "a layer that keras renumbered": Scenario(
        """
        layers.Dense(1)
        model = stack((4,), layers.Dense(1), layers.Flatten())
        --
        out = model.get_layer("dense")
        """,
        "dense_1",
        "out is model.layers[0]",
        confidence="likely",
    ),
    "numpy on an array": Scenario(
        "out = (X + 0.5 * X).numpy() * 2", ".numpy()", "np.allclose(out, X * 3)", confidence="likely"
    ),
    "a tensor transposed and flattened": Scenario(
        """
        table = tf.constant(X)
        --
        turned, flat = table.T, table.flatten()
        """,
        "tf.transpose",
        "np.array_equal(turned, X.T) and np.array_equal(flat, X.ravel())",
        confidence="likely",
    ),
    "layers unfrozen after training": Scenario(
        """
        model = stack((4,), layers.Dense(2, trainable=False), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(X, y)
        before = model.get_weights()[0]
        --
        model.layers[0].trainable = True
        model.make_train_function(force=True)
        model.fit(X, y)
        """,
        "fresh optimizer",
        "not np.array_equal(before, model.get_weights()[0])",
        keras=3,
        confidence="likely",
    ),
    "a keyword like none": Scenario('layers.Dense(1, colour="red")', "nothing like", None),
    "an import from the internals": Scenario(
        "from tensorflow.python.keras.layers import BatchNormalization",
        "tensorflow.keras",
        "BatchNormalization is layers.BatchNormalization",
        keras=3,
        confidence="likely",
    ),
    "a validation split of a pipeline": Scenario(
        "history = model.fit(ds, validation_split=0.4)",
        "`ds` is a pipeline",
        'history.params["steps"] == 3 and "val_loss" in history.history',
        REGRESSOR + "ds = slices((X, y)).batch(4)",
    ),
    "a validation split of a pipeline that is shuffled step by step": Scenario(
        """
        ds = slices((X, y))
        ds = ds.shuffle(len(ds))
        ds = ds.map(lambda x, y: (x * 2, y)).batch(5).prefetch(1)
        --
        history = model.fit(ds, epochs=2, validation_split=0.25)
        """,
        "before `shuffle`",
        'np.isclose(history.history["val_loss"][-1], model.evaluate(X[15:] * 2, y[15:])) and len(ds) == 4 and '
        "{bytes(row) for row, _ in train_part.unbatch().as_numpy_iterator()} == set(map(bytes, X[:15] * 2))",
        REGRESSOR,
    ),
    "a validation split of a pipeline that is shuffled in the call": Scenario(
        "history = model.fit(slices((X, y)).shuffle(20).batch(5), validation_split=0.25)",
        "before `shuffle`",
        'history.params["steps"] == 3 and np.isclose(history.history["val_loss"][0], model.evaluate(X[15:], y[15:]))',
        REGRESSOR,
    ),
    "a validation split of a pipeline that a helper shuffles": Scenario(
        """
        def make(rows, labels, batch):
            return tf.data.Dataset.from_tensor_slices((rows, labels)).shuffle(20).batch(batch)
        ds = make(X, y, batch=5)
        --
        history = model.fit(ds, validation_split=0.25)
        """,
        "before `shuffle`",
        'history.params["steps"] == 3 and np.isclose(history.history["val_loss"][0], model.evaluate(X[15:], y[15:]))',
        REGRESSOR,
    ),
    "a validation split that is worked out": Scenario(
        "history = model.fit(ds, validation_split=1 - 0.75)",
        "`ds` is a pipeline",
        'history.params["steps"] == 3 and "val_loss" in history.history',
        REGRESSOR + "ds = slices((X, y)).batch(5)",
    ),
}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("AttributeError: module 'keras.api._v2.keras.layers' has no attribute 'Conv2d'", "`Conv2d`"),
        ("AttributeError: '_PrefetchDataset' object has no attribute 'class_names'", "`class_names`"),
        ("KeyError: 'val_acc'", "`val_acc`"),
        ("TypeError: ('Keyword argument not understood:', 'unit')", "`unit`"),
        (
            "ValueError: Unrecognized keyword arguments passed to Dense: {'activaton': 'relu'}",
            "`Dense` takes no argument `activaton`",
        ),
    ],
)
def test_fires(text, said):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert said in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "AttributeError: 'DataFrame' object has no attribute 'summary'",
        "TypeError: read_csv() got an unexpected keyword argument 'epoch'",
        "KeyError: 'label'",
    ],
)
def test_near_miss(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


@each(SCENARIOS)
def test_first_fix_repairs(notebook, scenario):
    scenario.play(notebook, CAUSE)


def test_a_training_score_never_stands_in_for_a_validation_score(notebook):
    fit = "history = build(metrics=['accuracy']).fit(X, y, verbose=0)"
    diagnosis = notebook.diagnose(MODEL, fit, "history.history['val_accuracy']")
    assert diagnosis.cause == CAUSE and "validation_data" in diagnosis.text and not diagnosis.fixes


def test_a_name_that_is_not_plain_is_only_offered(notebook):
    diagnosis = notebook.diagnose("keras.applications.ResNet34()")
    assert diagnosis.cause == CAUSE and "ResNet50" in diagnosis.text
    assert [fix.kind for fix in diagnosis.fixes] == ["investigate"]
    assert "ResNet50" in notebook.apply(diagnosis).stream()


@pytest.mark.parametrize("cell", ["{'loss': 1}['acc']", "np.ones(2).sumary()", "sorted([], revers=True)"])
def test_other_slips_get_no_card(notebook, cell):
    assert notebook.diagnose(cell) is None


def test_correct_code_beside_a_slip_is_left_alone(notebook):
    sound = """
class Net(keras.Model):
    def __init__(self):
        super().__init__()
        self.lr, self.head = 0.5, layers.Dense(1, kernel_initializer='normal', activation='swish')
    def call(self, x):
        return self.lr * self.head(tf.concat([x, x], 1))
net, model = Net(), build()
net.compile('Adam', 'MeanSquaredError', metrics=['acc', 'AUC'])
shape = build().output_shape
model.weight = 2
frame = {'acc': model.weight}['acc']"""
    diagnosis = notebook.diagnose(MODEL, "one = tf.onez(1)" + sound)
    assert diagnosis.fixes[0].edits[0].new == "one = tf.ones(1)" + sound


def test_validation_data_that_was_given_is_not_called_missing(notebook):
    fit = "history = build().fit(X, y, validation_data=(X, y), validation_freq=2, verbose=0)"
    assert "had no" not in notebook.diagnose(MODEL, fit, "history.history['val_loss']").text


def test_an_activation_like_none(notebook):
    found = notebook.diagnose('layers.Dense(1, activation="zigzag")')
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "nothing like it" in found.text


def test_a_metric_that_was_not_recorded(notebook):
    found = notebook.diagnose(
        DATA,
        """
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse")
        history = model.fit(X, y)
        """,
        'history.history["accuracy"]',
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "Only the `metrics`" in found.text


def test_no_split_of_a_pipeline_that_takes_other_rows_in_each_epoch(notebook):
    found = notebook.diagnose(
        DATA,
        """
        model, ds = stack((4,), layers.Dense(1)), slices((X, y)).shuffle(20).take(16).batch(4)
        model.compile("sgd", "mse")
        """,
        "model.fit(ds, validation_split=0.2)",
    )
    assert (found.cause, found.confidence, found.fixes) == (CAUSE, "confirmed", [])
    assert "before `shuffle`" in found.text


EXCERPTS = [
    "KeyError: 'val_binary_accuracy'",
    in_keras("TypeError: load_weights() missing 1 required positi"),
    in_keras("ValueError: `mode` must be one of 'min' or 'max'"),
    in_keras("AttributeError: 'list' object has no attribute 'rank'"),
    in_script("TypeError: 'module' object is not callable", "x = tf.random([2])"),
    in_script("TypeError: concat() missing 1 required positional argument: 'axis'", "tf.concat(x)"),
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


MESSAGES = [
    "ValueError: The first layer in a Sequential model must get an `input_shape` or",
    "ValueError: Sequential model 'net' has no defined input shape yet.",
    "ValueError: You tried to call `count_params` on layer 'head', but the layer isn't built.",
    "ValueError: Weights for model net have not yet been created. Weights are created when",
    "ValueError: Cannot convert '(None, 2.5)' to a shape. Found invalid entry '2.5' of type 'float'.",
    "TypeError: '_BatchDataset' object is not an iterator",
    "ValueError: All `outputs` values must be KerasTensors. Received: outputs=[3]",
    "ValueError: Output tensors of a Functional model must be the output of a TensorFlow `Layer`",
    "ValueError: Input tensors to a Model must come from `keras.layers.Input`. Received: XXX",
    "ValueError: `inputs` not connected to `outputs`",
    "ValueError: Layer head was called with an input that isn't a symbolic tensor. Received type:",
    "AttributeError: 'NoneType' object has no attribute '_inbound_nodes'",
    "AttributeError: 'Tensor' object has no attribute '_keras_history'",
    'ValueError: The name "head" is used 2 times in the model. All operation names should be unique.',
    "ValueError: A `Concatenate` layer should be called on a list of at least 2 inputs",
    "RuntimeError: In layer 'Block', you forgot to call `super().__init__()` as the first statement",
    "ValueError: When passing an infinitely repeating dataset, you must specify how many steps to draw.",
    "ValueError: `class_weight` is only supported for Models with a single output.",
    "ValueError: When providing `x` as a PyDataset, `y` should not be passed.",
    "ValueError: If using `validation_split` and shuffling the data, you must provide a `seed`",
    "ValueError: The `kernel_size` argument must be a tuple of 2 integers. Received kernel_size=(3, 3, 3)",
    "ValueError: `factor` must be between 0 and 1. Received: factor=4",
    "KeyError: 'Failed to format this callback filepath: \"{top}.keras\". Reason: top'",
    "TypeError: '_UserObject' object is not callable",
    "TypeError: Fetch argument None has invalid type <class 'NoneType'>",
    "TypeError: LSTM.__init__() missing 1 required positional argument: 'units'",
    "TypeError: flow_from_directory() missing 1 required posi",
    "TypeError: __init__() got an unexpected keyword argument 'border_mode'",
    "AttributeError: 'MirroredVariable' object has no attribute 'mean'",
]


@pytest.mark.parametrize("text", MESSAGES)
def test_a_message_names_it_with_and_without_a_traceback(text):
    assert cause_of(text) == cause_of(in_keras(text)) == CAUSE


def test_an_unknown_check_on_the_data_is_not_called_misuse():
    assert cause_of(in_keras("ValueError: The wavelet's rank must be one of 2 or 3")) != "api.misuse"
