import pytest
from gpu_errors import cause_of
from scenarios import FOLDERS, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "model.loss-mismatch"

SCENARIOS = {
    "flat_labels_for_a_cross_entropy_metric": Scenario(
        """
        ds = slices((X, y % 2)).batch(8)
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "binary_crossentropy", metrics=[keras.metrics.BinaryCrossentropy(name="entropy")])
        history = model.fit(ds)
        """,
        "a column of labels",
        "'entropy' in history.history",
        keras=3,
    ),
    "two_sigmoid_units_stay_where_the_best_is_picked": Scenario(
        """
        model = stack((4,), layers.Dense(2, activation="sigmoid"))
        model.compile("adam", "binary_crossentropy")
        --
        model.fit(X, y % 2)
        picked = model.predict(X).argmax(axis=1)
        """,
        "class ids",
        "model.output_shape == (None, 2)",
    ),
    "one_unit_becomes_two_where_the_best_is_picked": Scenario(
        """
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "sparse_categorical_crossentropy")
        --
        model.fit(X, y % 2)
        picked = np.argmax(model.predict(X), axis=1)
        """,
        "1 unit",
        "model.output_shape == (None, 2)",
    ),
    "a_threshold_follows_the_output_to_three_units": Scenario(
        """
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "binary_crossentropy")
        --
        model.fit(X, hot)
        scores = model.predict(X)
        picked = (scores > 0.5).astype(int).ravel()
        """,
        "3 wide",
        "(picked == scores.argmax(1)).all()",
    ),
    "one_unit_stays_where_it_is_read_as_a_probability": Scenario(
        """
        both = keras.utils.to_categorical(y % 2)
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "binary_crossentropy")
        --
        model.fit(X, both)
        risk = model.predict(X)[:, 0]
        """,
        "2 wide",
        "model.output_shape == (None, 1)",
    ),
    "one_hot_labels_from_1_whose_picks_are_shifted_back": Scenario(
        """
        grades = keras.utils.to_categorical(y + 1)
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        --
        model.fit(X, grades)
        picked = model.predict(X).argmax(1) + 1
        """,
        "No row has the label 0",
        "model.output_shape == (None, 3) and (picked == model.predict(X).argmax(1) + 1).all()",
    ),
    "ids_from_1_whose_picks_are_shifted_back": Scenario(
        """
        grades = y + 1
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        --
        model.fit(X, grades)
        picked = model.predict(X).argmax(1) + 1
        """,
        "class ids",
        "model.output_shape == (None, 3) and (picked == model.predict(X).argmax(1) + 1).all()",
    ),
    "the_last_class_is_only_in_the_validation_rows": Scenario(
        """
        few = keras.utils.to_categorical(y % 2)
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        --
        model.fit(X, few, validation_data=(X, hot))
        """,
        "2 wide",
        "model.output_shape == (None, 3)",
    ),
    "ids_with_a_categorical_loss": Scenario(
        """
        class CFG:
            loss = "categorical_crossentropy"
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", CFG.loss, metrics=["categorical_accuracy"])
        --
        stop = keras.callbacks.EarlyStopping(monitor="categorical_accuracy", mode="max")
        history = model.fit(X, y, callbacks=[stop])
        """,
        "`y`|class ids",
        "stop.monitor in history.history",
    ),
    "one_hot_pipeline_with_a_sparse_loss": Scenario(
        """
        from tensorflow.keras.losses import SparseCategoricalCrossentropy
        ds = slices((X, hot)).batch(8)
        model = stack((4,), layers.Dense(3))
        model.compile("adam", SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"])
        --
        history = model.fit(ds)
        """,
        "one-hot",
        'model.loss.get_config()["from_logits"] and "accuracy" in history.history',
    ),
    "too_few_units_for_one_hot_labels": Scenario(
        """
        def build(classes=2):
            model = stack((4,), layers.Dense(2), layers.Dense(classes, activation="softmax", name="head"))
            model.compile("adam", "categorical_crossentropy")
            return model
        model = build()
        model.fit(X, hot)
        """,
        "head|(20, 3)",
        "[it.units for it in model.layers] == [2, 3]",
    ),
    "one_sigmoid_unit_for_three_classes": Scenario(
        """
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "binary_crossentropy")
        model.fit(X, hot)
        """,
        "one-hot",
        'np.allclose(np.sum(model(X), 1), 1) and model.loss == "categorical_crossentropy"',
    ),
    "sparse_loss_with_one_unit": Scenario(
        """
        model = stack((4,), layers.Dense(1, activation="sigmoid"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, y % 2)
        """,
        "1 unit",
        'model.loss == "binary_crossentropy"',
    ),
    "convolutions_never_flattened": Scenario(
        """
        model = keras.Sequential()
        model.add(layers.Conv2D(2, 3, input_shape=(8, 8, 3)))
        model.add(layers.Dense(5))
        model.add(layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        --
        model.fit(images, y)
        """,
        "(None, 6, 6, 3)",
        "model.output_shape == (None, 3)",
    ),
    "embedding_never_pooled": Scenario(
        """
        tokens = keras.Input((4,))
        x = layers.Embedding(9, 2)(tokens)
        model = keras.Model(tokens, layers.Dense(1, activation="sigmoid")(x))
        model.compile("adam", "binary_crossentropy")
        model.fit((X * 8).astype(int), y % 2)
        """,
        "(None, 4, 1)",
        "model.output_shape == (None, 1)",
    ),
    "last_recurrent_layer_returns_sequences": Scenario(
        """
        model = stack(
            (4, 1),
            layers.SimpleRNN(2, return_sequences=True),
            layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True)),
            layers.Dense(3, activation="softmax"),
        )
        model.compile("adam", "categorical_crossentropy")
        model.fit(X[..., None], hot)
        """,
        "return_sequences",
        "model.output_shape == (None, 3) and len(model.layers) == 3",
    ),
    "forecast_is_wider_than_the_output": Scenario(
        """
        model = stack((4,), layers.Dense(2))
        model.compile("adam", "mse")
        model.fit(X, X[:, :3])
        """,
        "(20, 3)",
        "model.output_shape == (None, 3)",
    ),
    "validation_labels_not_encoded": Scenario(
        """
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        y_val = y[:5]
        --
        history = model.fit(X, hot, validation_data=(X[:5], y_val))
        """,
        "`y_val`",
        '"val_loss" in history.history and model.loss == "categorical_crossentropy"',
    ),
    "test_labels_lack_the_last_class": Scenario(
        """
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        model.fit(X, hot)
        y_test = keras.utils.to_categorical(y[:2])
        --
        loss = model.evaluate(X[:2], y_test)
        """,
        "`y_test`",
        "np.array_equal(y_test, hot[:2])",
    ),
    "labels_encoded_twice": Scenario(
        """
        labels = y
        --
        labels = keras.utils.to_categorical(labels)
        --
        labels = keras.utils.to_categorical(labels)
        --
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy")
        model.fit(X, labels)
        """,
        "twice",
        "model.output_shape == (None, 3)",
    ),
    "precision_with_class_ids": Scenario(
        """
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy", metrics=[keras.metrics.Precision(name="p")])
        history = model.fit(X, y)
        """,
        "Precision",
        '"p" in history.history',
    ),
    "sparse_metric_with_one_hot_labels": Scenario(
        """
        model = stack((4,), layers.Dense(3, activation="softmax"))
        model.compile("adam", "categorical_crossentropy", metrics=[keras.metrics.SparseCategoricalAccuracy()])
        history = model.fit(X, hot)
        """,
        "metric",
        '"categorical_accuracy" in history.history',
    ),
    "image_generator_gives_one_hot_labels": Scenario(
        """
        batches = keras.preprocessing.image.ImageDataGenerator().flow_from_directory("pets", target_size=(8, 8))
        model = stack((8, 8, 3), layers.Flatten(), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(batches)
        """,
        "`batches`|one-hot",
        'model.loss == "categorical_crossentropy"',
        setup=FOLDERS,
        needs="scipy",
    ),
    "custom_loop_with_a_subclassed_model": Scenario(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.head = layers.Dense(3)
            def call(self, x):
                return self.head(x)
        net, optimizer = Net(), keras.optimizers.SGD()
        loss_fn = keras.losses.CategoricalCrossentropy(from_logits=True)
        accuracy = keras.metrics.CategoricalAccuracy()
        @tf.function
        def step(x, target):
            with tf.GradientTape() as tape:
                logits = net(x)
                loss = loss_fn(target, logits)
            optimizer.apply_gradients(zip(tape.gradient(loss, net.trainable_variables), net.trainable_variables))
            accuracy.update_state(target, logits)
        ds = slices((X, y)).batch(10)
        --
        for xb, yb in ds:
            step(xb, yb)
        """,
        "class ids",
        'int(optimizer.iterations) == 2 and "Sparse" in type(accuracy).__name__',
    ),
    "model_without_an_input": Scenario(
        """
        model = keras.Sequential([layers.Dense(3, activation="softmax")])
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X, hot)
        """,
        "one-hot",
        "int(model.optimizer.iterations) == 1",
    ),
    "second_of_two_outputs": Scenario(
        """
        inputs = keras.Input((4,))
        age = layers.Dense(1, name="age")(inputs)
        kind = layers.Dense(3, activation="softmax", name="kind")(inputs)
        model = keras.Model(inputs, [age, kind])
        model.compile("adam", {"age": "mse", "kind": "categorical_crossentropy"})
        model.fit(X, {"age": X[:, 0], "kind": y})
        """,
        "kind",
        'model.loss["age"] == "mse"',
    ),
    "decoder_gives_a_smaller_image": Scenario(
        """
        model = stack((8, 8, 3), layers.Conv2D(3, 3))
        model.compile("adam", "mse")
        model.fit(images, images)
        """,
        "(None, 6, 6, 3)",
        "model.output_shape == (None, 8, 8, 3)",
    ),
    "labels_and_losses_in_another_order": Scenario(
        """
        given = keras.Input((4,))
        model = keras.Model(given, [layers.Dense(3, activation="softmax")(given), layers.Dense(4)(given)])
        model.compile("adam", ["mse", "categorical_crossentropy"])
        --
        model.fit(X, [X, hot])
        """,
        "another order|`hot`",
        'model.outputs[0].shape[-1] == 3 and model.loss[1] == "mse"',
    ),
    "a_tag_for_each_step": Scenario(
        """
        model = stack((4, 1), layers.SimpleRNN(2), layers.Dense(3, activation="softmax"))
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(X[..., None], (X * 3).astype(int))
        """,
        "`return_sequences` off",
        "model.output_shape == (None, 4, 3)",
    ),
    "flat_output_for_images": Scenario(
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(64, activation="sigmoid")])
        model.compile("adam", "mse")
        model.fit(X, images)
        """,
        "192 values",
        "model.output_shape == (None, 8, 8, 3)",
    ),
    "decoder_overshoots_an_odd_size": Scenario(
        """
        model = keras.Sequential([keras.Input((7, 7, 3)), layers.MaxPooling2D(padding="same"), layers.UpSampling2D()])
        model.add(layers.Conv2D(3, 1))
        model.compile("adam", "mse")
        model.fit(images[:, 1:, 1:], images[:, 1:, 1:])
        """,
        "7 by 7",
        "model.output_shape == (None, 7, 7, 3)",
    ),
    "every_step_and_one_unit_for_a_horizon": Scenario(
        """
        model = stack((4, 1), layers.SimpleRNN(2, return_sequences=True), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(X[..., None], X[:, :3])
        """,
        "`return_sequences` on",
        "model.output_shape == (None, 3)",
    ),
    "a_column_dropped_from_the_dummies": Scenario(
        """
        labels = pd.get_dummies(y, drop_first=True, dtype="float32")
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", "categorical_crossentropy")
        model.fit(X, labels)
        """,
        "drop_first",
        "labels.shape == (20, 3)",
    ),
    "flat_labels_for_an_f1_score": Scenario(
        """
        model = stack((4,), layers.Dense(1, "sigmoid"))
        model.compile("sgd", "binary_crossentropy", metrics=[keras.metrics.F1Score(threshold=0.5)])
        history = model.fit(X, y % 2)
        """,
        "column of labels",
        '"f1_score" in history.history and y.ndim == 1',
        keras=3,
    ),
    "several_units_for_one_quantity": Scenario(
        """
        price = X.sum(1)
        model = stack((4,), layers.Dense(3))
        model.compile("sgd", "mse")
        model.fit(X, price)
        """,
        "one number for each sample",
        "model.output_shape == (None, 1)",
        keras=3,
    ),
    "ten_units_for_yes_or_no": Scenario(
        """
        sick = y % 2
        model = stack((4,), layers.Dense(10, "softmax"))
        model.compile("sgd", "binary_crossentropy")
        model.fit(X, sick)
        """,
        "one sigmoid unit",
        "model.output_shape == (None, 1)",
    ),
    "several_tags_for_a_sparse_loss": Scenario(
        """
        tags = (X[:, :3] > 0.5).astype("float32")
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", "sparse_categorical_crossentropy")
        model.fit(X, tags)
        """,
        "3 wide",
        'model.layers[-1].activation.__name__ == "sigmoid"',
    ),
    "a_vector_repeated_for_the_input_steps": Scenario(
        """
        STEPS, past, future = 5, np.ones((8, 5, 1)), np.ones((8, 2, 1))
        model = stack((STEPS, 1), layers.Flatten(), layers.RepeatVector(STEPS), layers.Dense(1))
        model.compile("sgd", "mse")
        model.fit(past, future)
        """,
        "gives 5 steps",
        "model.output_shape == (None, 2, 1) and STEPS == 5",
    ),
    "a_decoder_that_gives_a_step_too_many": Scenario(
        """
        signals = np.ones((8, 7, 1))
        model = keras.Sequential([keras.Input((7, 1)), layers.Conv1D(1, 3, 2, "same"), layers.UpSampling1D()])
        model.compile("sgd", "mse")
        model.fit(signals, signals)
        """,
        "gives 8 steps",
        "model.output_shape == (None, 7, 1)",
    ),
    "a_decoder_that_ends_in_a_stride": Scenario(
        """
        masks = np.ones((8, 7, 7, 1))
        model = keras.Sequential([keras.Input((7, 7, 1)), layers.MaxPooling2D(), layers.Conv2DTranspose(1, 2, 2)])
        model.compile("sgd", "mse")
        model.fit(masks, masks)
        """,
        "7 by 7",
        "model.output_shape == (None, 7, 7, 1)",
    ),
    "one_hot_labels_from_a_generator": Scenario(
        """
        def batches():
            while True:
                yield X, hot
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", "sparse_categorical_crossentropy")
        model.fit(batches(), steps_per_epoch=1)
        """,
        "one-hot",
        '"sparse" not in model.loss',
    ),
    "a_pipeline_with_its_labels_swapped": Scenario(
        """
        inputs = keras.Input((4,))
        model = keras.Model(inputs, [layers.Dense(3, "softmax")(inputs), layers.Dense(4)(inputs)])
        model.compile("sgd", ["sparse_categorical_crossentropy", "mse"])
        ds = slices((X, (X, y))).batch(10)
        model.fit(ds)
        """,
        "another order",
        "model.output_shape == [(None, 3), (None, 4)]",
    ),
    "one_hot_validation_labels": Scenario(
        """
        model = stack((4,), layers.Dense(3, "softmax"))
        model.compile("sgd", "sparse_categorical_crossentropy")
        history = model.fit(X, y, validation_data=(X, hot))
        """,
        "one-hot",
        '"sparse" in model.loss and "val_loss" in history.history',
    ),
    "named_labels_that_are_swapped": Scenario(
        """
        inputs = keras.Input((4,))
        model = keras.Model(inputs, [layers.Dense(3, name="kind")(inputs), layers.Dense(4, name="box")(inputs)])
        model.compile("sgd", {"kind": "mse", "box": "mse"})
        model.fit(X, {"kind": X, "box": hot})
        """,
        "another order",
        "model.output_shape == [(None, 3), (None, 4)]",
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            "logits and labels must have the same first dimension, got logits shape [16,5] and labels shape [80]",
            "one-hot (16, 5)",
        ),
        ("ValueError: Shapes (None, 1) and (None, 6) are incompatible", "(None, 6)"),
        (
            "ValueError: Error when checking target: expected out to have shape (4,) but got array with shape (1,)",
            '"out"',
        ),
        ("Incompatible shapes: [8,3] vs. [8,2] [[{{node huber_loss/Sub}}]]", "(8, 3)"),
    ],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize("text", ["Incompatible shapes: [8,3] vs. [8,2] [[{{node block/add}}]]"])
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


EXCERPTS = [
    "InvalidArgumentError: Graph execution error:\n"
    "\n"
    "Detected at node 'categorical_crossentropy/softmax_cross_entropy_with_logits' defined at "
    "(most recent call last):\n"
    '    File "run.py", line 3, in <module>\n'
    "      net.fit(x, y)",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "ValueError: Shapes (16, 1) and (16, 4) are incompatible",
    "ValueError: Shapes (None,) and (None, 4) are incompatible",
    "ValueError: A target array with shape (90, 4) was passed for an output of shape (None, 3)",
    "ValueError: You are passing a target array of shape (90, 1) while using as loss `categorical_crossentropy`.",
    "ValueError: expected dense_2 to have shape (4,) but got array with shape (1,)",
    "ValueError: Found a sample_weight array with shape (90, 4).",
    "InvalidArgumentError: Incompatible shapes: [8,5] vs. [8]\n\t [[node Equal ]] [Op:__inference_train_function_9]",
    "InvalidArgumentError: Not enough time for target transition sequence (required: 9, available: 6)",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)


def test_of_a_helpers_calls_the_one_with_the_wrong_loss_is_edited(notebook):
    found = notebook.diagnose(
        """
        X, y = rng.random((6, 2)), np.arange(6) % 3
        def make(loss):
            model = keras.Sequential([keras.Input((2,)), layers.Dense(3, "softmax")])
            model.compile("sgd", loss)
            return model
        models = [make("sparse_categorical_crossentropy"), make("categorical_crossentropy")]
        """,
        "for model in models:\n    model.fit(X, y, verbose=0)",
    )
    notebook.apply(found)
    assert notebook.value("[model.loss for model in models]") == ["sparse_categorical_crossentropy"] * 2
