import pytest
from gpu_errors import cause_of
from scenarios import FOLDERS, REGRESSOR, Scenario, each
from wordings import SAVED, SIGNATURE, assert_named_however_quoted

import gpudoctor

CAUSE = "model.input-shape"

SCENARIOS = {
    "frames_flattened_together": Scenario(
        """
        maps = layers.TimeDistributed(layers.Conv2D(2, 3))(keras.Input((5, 4, 4, 1)))
        vectors = layers.Dropout(0.1)(layers.Flatten()(maps))
        state = layers.Bidirectional(layers.GRU(3))(vectors)
        """,
        "`Flatten` is not in a `TimeDistributed`",
        "tuple(vectors.shape) == (None, 5, 8) and tuple(state.shape) == (None, 6)",
        confidence="likely",
    ),
    "frames_pooled_together": Scenario(
        """
        model = keras.Sequential([keras.Input((5, 4, 4, 1))])
        model.add(layers.TimeDistributed(layers.Conv2D(2, 3)))
        model.add(layers.GlobalAveragePooling2D())
        model.add(layers.GRU(3))
        """,
        "`GlobalAveragePooling2D` is not in a `TimeDistributed`",
        "tuple(model.layers[-1].input.shape) == (None, 5, 2)",
        confidence="likely",
    ),
    "frames_never_flattened": Scenario(
        """
        clips = keras.Input((5, 4, 4, 1))
        model = keras.Sequential([clips, layers.TimeDistributed(layers.Conv2D(2, 3)), layers.GRU(3)])
        """,
        "gets feature maps",
        "tuple(model.layers[-1].input.shape) == (None, 5, 8)",
        confidence="likely",
    ),
    "a_size_is_written_as_its_neighbour_is": Scenario(
        """
        windows = images[:, 0]
        model = stack((windows.shape[1], 1), layers.Flatten(), layers.Dense(1))
        model.compile("sgd", "mse")
        --
        model.fit(windows, y)
        """,
        "(windows.shape[1], windows.shape[2])",
        "model.input_shape == (None, 8, 3)",
    ),
    "the_scaled_target_is_among_the_features": Scenario(
        """
        table = np.column_stack([X, y])
        scaled = (table - table.mean(0)) / table.std(0)
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse")
        --
        model.fit(scaled, y)
        """,
        "the labels themselves|column `4`",
        "model.input_shape == (None, 4)",
    ),
    "the_rows_ids_are_among_the_features": Scenario(
        """
        table = pd.DataFrame(X, columns=list("abcd")).assign(PassengerId=range(20))
        features = table.values
        model = stack((4,), layers.Dense(1))
        model.compile("sgd", "mse")
        --
        model.fit(features, y)
        """,
        "ids|`PassengerId`",
        "model.input_shape == (None, 4)",
    ),
    "a_key_that_is_not_the_inputs_name": Scenario(
        """
        inputs = {"table": keras.Input((4,), name="table"), "kind": keras.Input((3,), name="kind")}
        model = keras.Model(inputs, layers.Dense(1)(layers.concatenate(list(inputs.values()))))
        batch = {"features": X, "kind": hot}
        --
        out = model.predict(batch)
        """,
        "no key `table`|`features`",
        "out.shape == (20, 1) and 'table' in batch",
    ),
    "input_shape_counts_the_samples": Scenario(
        """
        model = keras.Sequential([layers.Dense(1, input_shape=X.shape)])
        model.compile("adam", "mse")
        model.fit(X, y)
        """,
        "(20, 4)",
        "model.input_shape == (None, 4)",
    ),
    "stale_image_size": Scenario(
        """
        SIZE = 6
        model = keras.Sequential([keras.Input((SIZE, SIZE, 3)), layers.Flatten(), layers.Dense(1)])
        model.compile("adam", "mse")
        --
        model.fit(images, y)
        """,
        "`images`",
        "SIZE == 8 and model.input_shape == (None, 8, 8, 3)",
    ),
    "one_sample_without_a_batch_axis": Scenario(
        """
        model = stack((8, 8, 3), layers.Flatten(), layers.Dense(2))
        --
        result = model.predict(images[3])
        """,
        "batch axis",
        "np.allclose(result, model(images[3:4]), atol=1e-5)",
    ),
    "one_sample_called_directly": Scenario(
        """
        model = stack((4,), layers.Dense(2))
        row = X[3]
        --
        result = model(row)
        """,
        "batch axis",
        "np.allclose(result, model(X[3:4]), atol=1e-5)",
    ),
    "validation_set_never_batched": Scenario(
        """
        BATCH = 5
        train, held_out = slices((X, y)).batch(BATCH), slices((X, y))
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        --
        history = model.fit(train, validation_data=held_out)
        """,
        "`held_out`|never batched",
        '"val_loss" in history.history',
    ),
    "pipeline_batched_twice": Scenario(
        """
        ds = keras.utils.image_dataset_from_directory("pets", image_size=(8, 8), batch_size=2)
        ds = ds.shuffle(4).batch(2).prefetch(1)
        model = stack((8, 8, 3), layers.Flatten(), layers.Dense(1))
        model.compile("adam", "mse")
        --
        model.fit(ds)
        """,
        "twice",
        "int(model.optimizer.iterations) == 3",
        setup=FOLDERS,
    ),
    "loader_left_at_its_default_size": Scenario(
        """
        ds = keras.utils.image_dataset_from_directory("pets")
        model = stack((8, 8, 3), layers.Flatten(), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(ds)
        """,
        "256",
        "model.input_shape == (None, 8, 8, 3)",
        setup=FOLDERS,
    ),
    "flat_pixels_for_convolutions": Scenario(
        """
        pixels = pd.DataFrame(images[..., 0].reshape(20, 64))
        model = stack((8, 8, 1), layers.Conv2D(1, 3), layers.Flatten(), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(pixels, y, validation_data=(pixels[:4], y[:4]))
        """,
        "(20, 64)",
        "model.input_shape == (None, 8, 8, 1)",
    ),
    "images_for_dense_layers": Scenario(
        """
        model = keras.Sequential([keras.Input((192,)), layers.Dense(3, activation="softmax")])
        model.compile("adam", "sparse_categorical_crossentropy")
        model.fit(images, y)
        """,
        "192",
        "model.output_shape == (None, 3)",
    ),
    "channels_first_data": Scenario(
        """
        model = stack((8, 8, 3), layers.Conv2D(1, 3))
        planes = images.transpose(0, 3, 1, 2)
        result = model.predict(planes)
        """,
        "(20, 3, 8, 8)",
        "np.allclose(result, model(images), atol=1e-5)",
    ),
    "photo_of_another_size_and_colour": Scenario(
        """
        model = stack((4, 4, 1), layers.Flatten(), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(images[:, :4, :4, :1], y)
        before = model.get_weights()[0]
        --
        result = model.predict(images[0])
        """,
        "(8, 8, 3)",
        "result.shape == (1, 1) and np.array_equal(before, model.get_weights()[0])",
    ),
    "test_table_lacks_a_dummy_column": Scenario(
        """
        train = pd.get_dummies(pd.DataFrame({"port": list("abc")}), dtype=float)
        test = pd.get_dummies(pd.DataFrame({"port": list("ac")}), dtype=float)
        model = stack((3,), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(train.values, y[:3])
        --
        result = model.predict(test.values)
        """,
        "`port_b`",
        "np.allclose(result, model(train.values[::2]), atol=1e-5)",
    ),
    "test_table_lacks_a_real_column": Scenario(
        """
        train = pd.DataFrame(X, columns=list("abcd"))
        model = stack((4,), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(train, y)
        test = train.drop(columns="c")
        --
        result = model.predict(test)
        """,
        "`c`",
        None,
    ),
    "target_left_among_the_features": Scenario(
        """
        df = pd.DataFrame(X, columns=list("abcd")).assign(price=y * 1.0)
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile("adam", "mse")
        model.fit(df, df["price"])
        """,
        "`price`",
        "model.input_shape == (None, 4)",
    ),
    "test_sequences_padded_to_another_length": Scenario(
        """
        pad = keras.preprocessing.sequence
        model = stack((4,), layers.Embedding(9, 2), layers.Flatten(), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(pad.pad_sequences([[1, 2], [3]], maxlen=4), y[:2])
        test = pad.pad_sequences([[1, 2], [3]])
        --
        result = model.predict(test)
        """,
        "`test`",
        "test.shape == (2, 4)",
    ),
    "stacked_recurrent_layers": Scenario(
        """
        model = keras.Sequential()
        model.add(layers.SimpleRNN(2, input_shape=(4, 1), name="first"))
        model.add(layers.Dropout(0.1))
        model.add(layers.SimpleRNN(2))
        model.add(layers.Dense(1))
        """,
        "return_sequences",
        "len(model.layers) == 4 and model.output_shape == (None, 1)",
        confidence="likely",
    ),
    "input_without_a_channel_axis": Scenario(
        """
        model = keras.Sequential([layers.Conv2D(1, 3, input_shape=(8, 8)), layers.Flatten(), layers.Dense(1)])
        model.compile("adam", "mse")
        model.fit(images[..., 0], y)
        """,
        "(8, 8)",
        "model.input_shape == (None, 8, 8, 1)",
        confidence="likely",
    ),
    "table_for_an_unbuilt_recurrent_model": Scenario(
        """
        model = keras.Sequential([layers.SimpleRNN(2), layers.Dense(1)])
        model.compile("adam", "mse")
        --
        model.fit(X, y)
        """,
        "`X`",
        "model.predict(X[..., None]).shape == (20, 1)",
    ),
    "subclassed_model_gets_an_extra_column": Scenario(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.head = layers.Dense(1)
            def call(self, x):
                return self.head(x)
        train = pd.DataFrame(X, columns=list("abcd"))
        net = Net()
        net.compile("adam", "mse")
        net.fit(train, y)
        test = train.assign(key=1.0)
        --
        result = net.predict(test)
        """,
        "`key`",
        "np.allclose(result, net(X), atol=1e-5)",
    ),
    "two_inputs_swapped": Scenario(
        """
        photo, table = keras.Input((8, 8, 3)), keras.Input((4,))
        both = layers.Concatenate()([layers.Flatten()(photo), table])
        model = keras.Model([photo, table], layers.Dense(1)(both))
        model.compile("adam", "mse")
        model.fit([X, images], y)
        """,
        "order",
        "int(model.optimizer.iterations) == 1",
    ),
    "one_array_for_two_inputs": Scenario(
        """
        a, b = keras.Input((4,)), keras.Input((4,))
        model = keras.Model([a, b], layers.Add()([a, b]))
        model.predict(X)
        """,
        "2 inputs",
        None,
    ),
    "second_input_left_out": Scenario(
        """
        a, b = keras.Input((4,), name="num"), keras.Input((3,), name="cat")
        model = keras.Model([a, b], layers.concatenate([a, b]))
        num_val, cat_val, num_test, cat_test = X[:5], hot[:5], X[5:10], hot[5:10]
        --
        both = model.predict(cat_test)
        """,
        "2 inputs|`num_test`",
        "np.allclose(both, np.hstack([num_test, cat_test]))",
    ),
    "no_input_is_taken_from_another_split": Scenario(
        """
        a, b = keras.Input((4,), name="num"), keras.Input((3,), name="cat")
        model = keras.Model([a, b], layers.concatenate([a, b]))
        num_val, cat_test = X[:5], hot[5:10]
        --
        both = model.predict(cat_test)
        """,
        "2 inputs",
        None,
    ),
    "flattened_before_a_recurrent_layer": Scenario(
        """
        model = keras.Sequential([keras.Input((6, 2)), layers.Conv1D(3, 2), layers.Flatten(), layers.GRU(4)])
        """,
        "`Flatten`",
        "model.output_shape == (None, 4) and len(model.layers) == 2",
        confidence="likely",
    ),
    "image_pooling_for_text": Scenario(
        """
        model = stack((5,), layers.Embedding(9, 4), layers.MaxPooling2D((2, 2)))
        """,
        "`MaxPooling2D`",
        "model.output_shape == (None, 2, 4)",
        confidence="likely",
    ),
    "states_passed_on": Scenario(
        """
        encoded = layers.GRU(4, return_state=True)(keras.Input((6, 2)))
        score = layers.Dense(1)(encoded)
        """,
        "`encoded`|return_state",
        "tuple(score.shape) == (None, 1)",
    ),
    "pairs_and_labels_in_a_flat_tuple": Scenario(
        """
        a, b = keras.Input((4,)), keras.Input((4,))
        model = keras.Model([a, b], layers.Dense(3)(a - b))
        model.compile("adam", "mse")
        history = model.fit(slices((X, X, hot)).batch(20))
        """,
        "(inputs, labels)",
        'history.history["loss"]',
    ),
    "test_data_skips_a_transformer": Scenario(
        """
        class Halve:
            def transform(self, rows):
                return rows[:, :2] * 2
        halve = Halve()
        model = stack((2,), layers.Dense(1))
        model.compile("adam", "mse")
        model.fit(halve.transform(X), y)
        --
        guess = model.predict(X)
        """,
        "`halve`",
        "np.allclose(guess, model(X[:, :2] * 2), atol=1e-5)",
    ),
    "noise_of_another_width": Scenario(
        """
        generator = stack((10,), layers.Dense(4))
        fake = generator(tf.random.normal([5, 16]))
        """,
        "16|takes 10",
        "fake.shape == (5, 4)",
        confidence="likely",
    ),
    "a_base_that_pools_already": Scenario(
        """
        base = keras.applications.MobileNet((32, 32, 3), 0.25, weights=None, include_top=False, pooling="avg")
        --
        out = layers.GlobalAveragePooling2D()(base.output)
        """,
        "pools its features already",
        "out.shape[1:] == (256,)",
        confidence="likely",
    ),
    "time_distributed_after_the_last_step": Scenario(
        "model = stack((5, 2), layers.GRU(3), layers.TimeDistributed(layers.Dense(1)))",
        "return_sequences",
        "model.output_shape == (None, 5, 1)",
        confidence="likely",
    ),
    "an_input_shape_with_the_number_of_sequences": Scenario(
        """
        series = np.ones((20, 5, 2))
        model = keras.Sequential([keras.Input(series.shape), layers.GRU(3)])
        """,
        "one sample",
        "model.input_shape == (None, 5, 2)",
        confidence="likely",
    ),
    "a_channel_axis_for_a_recurrent_layer": Scenario(
        "model = keras.Sequential([keras.Input((5, 2, 1)), layers.GRU(3)])",
        "no channel axis",
        "model.input_shape == (None, 5, 2)",
        confidence="likely",
    ),
    "an_imported_pooling_layer_for_images": Scenario(
        """
        from tensorflow.keras.layers import Conv1D, MaxPooling2D
        model = stack((8, 1), Conv1D(2, 3), MaxPooling2D((2, 2)))
        """,
        "MaxPooling1D",
        "model.output_shape == (None, 3, 2)",
        confidence="likely",
    ),
    "data_that_changed_after_the_model_was_built": Scenario(
        """
        whole = X
        inputs = keras.Input((X.shape[1],))
        model = keras.Model(inputs, layers.Dense(1)(inputs))
        model.compile("sgd", "mse")
        --
        X = X[:, :3]
        --
        model.fit(X, y)
        """,
        "has changed since",
        "model.input_shape == (None, 3) and X.base is whole",
    ),
    "a_list_of_samples": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        rows = list(X)
        out = model.predict(rows)
        """,
        "holds 20 arrays",
        "np.allclose(out, model(X), atol=1e-5)",
    ),
    "two_inputs_as_two_arguments": Scenario(
        """
        a, b = keras.Input((4,)), keras.Input((4,))
        model, other = keras.Model([a, b], layers.Subtract()([a, b])), X[::-1]
        out = model.predict(X, other)
        """,
        "as one list",
        "np.allclose(out, X - X[::-1])",
    ),
    "samples_in_columns": Scenario(
        """
        model = stack((4,), layers.Dense(1))
        features = X.T
        out = model.predict(features)
        """,
        "in its columns",
        "np.allclose(out, model(X), atol=1e-5)",
    ),
    "grey_images_for_a_colour_model": Scenario(
        """
        model = stack((8, 8, 3), layers.Conv2D(1, 1, kernel_initializer="ones"), layers.GlobalAveragePooling2D())
        grey = images[..., :1]
        out = model.predict(grey) / 3
        """,
        "converts the images to rgb",
        "np.allclose(out, grey.mean((1, 2)), atol=1e-5)",
    ),
    "labels_before_the_inputs": Scenario(
        """
        model = stack((4,), layers.Dense(3))
        model.compile("sgd", "mse")
        model.fit(hot, X)
        """,
        "(X, hot)",
        "model.input_shape == (None, 4)",
    ),
    "an_unbatched_pipeline_and_no_input": Scenario(
        """
        model = keras.Sequential([layers.Conv2D(1, 3), layers.GlobalAveragePooling2D()])
        model.compile("sgd", "mse")
        ds = slices((images, y[:, None]))
        --
        model.fit(ds)
        """,
        "never batched",
        "model.predict(images).shape == (20, 1)",
    ),
    "a_builder_called_before_the_data_changed": Scenario(
        """
        def build(width):
            return keras.Sequential([keras.Input((width,)), layers.Dense(1)])
        model = build(X.shape[1])
        model.compile("sgd", "mse")
        --
        X = X[:, :3]
        --
        model.fit(X, y)
        """,
        "has changed since",
        "model.input_shape == (None, 3)",
    ),
    "a_base_that_ends_in_its_classifier": Scenario(
        """
        base = keras.applications.MobileNet((32, 32, 3), 0.25, weights=None, classes=5)
        --
        out = layers.GlobalAveragePooling2D()(base.output)
        """,
        "still ends in its classifier",
        "out.shape[1:] == (256,)",
        confidence="likely",
    ),
    "a_decoder_wider_than_its_state": Scenario(
        """
        source, target = keras.Input((6, 2)), keras.Input((6, 2))
        _, h, c = layers.LSTM(3, return_state=True)(source)
        --
        out = layers.LSTM(5)(target, initial_state=[h, c])
        """,
        "has 5 units|3 wide",
        "out.shape[-1] == 3",
        keras=2,
    ),
    "inputs and labels as one tuple": Scenario(
        "score = model.evaluate((X, y))", "as `X, y`", "score == model.evaluate(X, y)", REGRESSOR
    ),
    "a variable that holds both": Scenario(
        "both = X, y\n--\nout = model.fit(both, epochs=2)", "both[0], both[1]", "out.epoch == [0, 1]", REGRESSOR
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            'Input 0 of layer "net" is incompatible with the layer: expected shape=(None, 9), found shape=(9,)',
            "no batch axis",
        ),
        (
            "ValueError: Input 0 of layer gru is incompatible with the layer: expected ndim=3, found ndim=2.",
            "needs 3 axes",
        ),
        ("ValueError: Error when checking input: expected a to have shape (5,) but got array with shape (6,)", "(6,)"),
        ("input depth must be evenly divisible by filter depth: 4 vs 3", "4 channels"),
    ],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize("text", ["ValueError: X has 3 features, but StandardScaler is expecting 4 features as input."])
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


EXCERPTS = [
    "ValueError: The number of input channels must match the kernel's input channels. Received: "
    "input channels=1, kernel input channels=3, data_format='channels_last'.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    SIGNATURE.format("(2, 7)", "float32"),
    SAVED.format("(2, 7)", "float32"),
    "ValueError: Input 0 with name 'x' of layer 'net' is incompatible with the layer: expected ndim=3, found ndim=2",
    "ValueError: Error when checking : expected a_input to have 4 dimensions, but got array with shape (9, 9, 3)",
    "ValueError: Cannot feed value of shape (7,) for Tensor 'x:0', which has shape '(?, 7)'",
    'ValueError: Layer "net" expects 2 input(s), but it received 1 input tensors.',
    "ValueError: The last dimension of the input shape of a Dense layer should be defined. Found None.",
    "ValueError: The channel dimension of the inputs to `DepthwiseConv2D` should be defined. Found `None`.",
    'ValueError: The shape of the input to "Flatten" is not fully defined (got (None, None, 8).',
    "ValueError: number of input channels does not match corresponding dimension of filter, 1 != 3",
    "ValueError: The input must have 3 channels; Received `input_shape=(48, 48, 1)`",
    "ValueError: 'images' must have either 3 or 4 dimensions.",
    "ValueError: 'images' contains no shape.",
    "ValueError: Invalid images rank: expected rank 3 (single image) or rank 4 (batch of images).",
    'ValueError: "input_length" is 40, but received input has shape (None, 50)',
    "ValueError: In a stateful network, you should only pass inputs with a number of samples that can be divided by",
    "InvalidArgumentError: input depth must be evenly divisible by filter depth: 1 vs 3",
    "UnimplementedError: Fused conv implementation does not support grouped convolutions for now.",
    "ValueError: expected conv2d_input to have 4 dimensions, but got array with shape (9, 9, 3)",
    'ValueError: Input 0 of layer "net" is incompatible',
    "InvalidArgumentError: Invalid input_h shape: [1,16,8] [1,5,8]",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
