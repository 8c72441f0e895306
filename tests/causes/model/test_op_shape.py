import pytest
from gpu_errors import cause_of
from scenarios import FOLDERS, Scenario, each
from wordings import assert_named_however_quoted

import gpudoctor

CAUSE = "model.op-shape"

SCENARIOS = {
    "batch_size_fixed_in_a_traced_step": Scenario(
        """
        BATCH = 8
        @tf.function
        def step(real):
            noise = tf.random.normal((BATCH, 4))
            return tf.reduce_sum(real + noise * 0)
        ds = slices(X).batch(BATCH)
        --
        total = sum(step(batch) for batch in ds)
        """,
        "BATCH|last batch",
        "np.isclose(total, X.sum())",
        confidence="likely",
    ),
    "batch_size_fixed_in_a_sampling_layer": pytest.param(
        Scenario(
            """
        batch_size = 8
        class Sampling(layers.Layer):
            def call(self, mean):
                return mean + tf.random.normal(shape=(batch_size, 4))
        model = stack((4,), layers.Dense(4), Sampling())
        model.compile("adam", "mse")
        --
        model.fit(X, X, batch_size=batch_size)
        """,
            "batch_size",
            "model.predict(X).shape == (20, 4)",
            confidence="likely",
        ),
        marks=pytest.mark.cards_vary,  # the sum or its gradient may fail first
    ),
    "batch_size_fixed_in_the_targets": Scenario(
        """
        model, bce = stack((4,), layers.Dense(1)), keras.losses.BinaryCrossentropy(from_logits=True)
        losses = []
        for real in slices(X).batch(8):
            scores = model(real)
            losses.append(bce(tf.ones((8, 1)), scores))
        """,
        "last batch",
        "len(losses) == 3",
        confidence="likely",
    ),
    "reshape_in_place_of_resize": Scenario(
        """
        def load(path):
            image = tf.io.decode_png(tf.io.read_file(path), channels=3)
            return tf.reshape(tf.cast(image, tf.float32), (4, 4, 3))
        ds = tf.data.Dataset.list_files("pets/*/*.png", shuffle=False).map(load).batch(2)
        model = stack((4, 4, 3), layers.GlobalAveragePooling2D())
        --
        result = model.predict(ds)
        """,
        "192|48",
        "sorted(result[:, 0]) == list(range(6))",
        setup=FOLDERS,
        confidence="likely",
    ),
    "flattened_to_a_stale_width": Scenario(
        """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.conv, self.head = layers.Conv2D(2, 3), layers.Dense(1)
            def call(self, x):
                x = self.conv(x)
                return self.head(tf.reshape(x, [-1, 7 * 7 * 2]))
        net = Net()
        --
        result = net(images)
        """,
        "72",
        "result.shape == (20, 1)",
    ),
    "reshape_layer_after_dense": Scenario(
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(4 * 4 * 2), layers.Reshape((4, 4, 3))])
        """,
        "32|48",
        "model.output_shape == (None, 4, 4, 3)",
        confidence="likely",
    ),
    "pooled_to_nothing": Scenario(
        """
        def build():
            x = inputs = keras.Input((8, 8, 3))
            for filters in (2, 3, 4):
                x = layers.Conv2D(filters, 3)(x)
                x = layers.MaxPooling2D()(x)
            return keras.Model(inputs, layers.Dense(1)(layers.Flatten()(x)))
        --
        model = build()
        result = model.predict(images)
        """,
        "shrunk",
        "result.shape == (20, 1) and len(model.layers) == 9",
        confidence="likely",
    ),
    "skip_connection_of_odd_size": Scenario(
        """
        inputs = keras.Input((7, 7, 1))
        up = layers.UpSampling2D()(layers.MaxPooling2D()(inputs))
        model = keras.Model(inputs, layers.Concatenate()([up, inputs]))
        """,
        "`up`|(None, 6, 6, 1)",
        "model.output_shape == (None, 7, 7, 2)",
    ),
    "residual_with_other_channels": Scenario(
        """
        def block(x, filters):
            out = layers.Conv2D(filters, 3, strides=2, padding="same")(x)
            return layers.Add()([x, out])
        inputs = keras.Input((8, 8, 3))
        model = keras.Model(inputs, block(inputs, 5))
        """,
        "`out`",
        "model.output_shape == (None, 4, 4, 5)",
    ),
    "image_branch_joined_to_a_table": Scenario(
        """
        photo, table = keras.Input((8, 8, 3)), keras.Input((4,))
        model = keras.Model([photo, table], layers.concatenate([photo, table]))
        """,
        "`photo`",
        "model.output_shape == (None, 196)",
    ),
    "product_lacks_a_transpose": Scenario(
        """
        queries, keys = tf.constant(X[:5]), tf.constant(X)
        scores = tf.matmul(queries, keys)
        """,
        "`queries`|`keys`",
        "np.allclose(scores, X[:5] @ X.T, atol=1e-5)",
    ),
    "weights_made_for_other_features": Scenario(
        """
        n_inputs = 5
        W = tf.Variable(tf.zeros([n_inputs, 3]))
        def forward(x):
            return x @ W
        --
        result = forward(tf.constant(X))
        """,
        "`W`|(5, 3)",
        "n_inputs == 4 and result.shape == (20, 3)",
    ),
    "weights_per_row": Scenario(
        """
        errors, weights = tf.constant(X), tf.range(20.0)
        weighted = errors * weights
        """,
        "`weights`",
        "np.allclose(weighted, X * np.arange(20)[:, None])",
    ),
    "concat_on_the_wrong_axis": Scenario(
        """
        a, b = tf.constant(X), tf.constant(hot)
        both = tf.concat([a, b], axis=0)
        """,
        "`a`|`b`",
        "both.shape == (20, 7)",
    ),
    "unrelated_sizes": Scenario(
        """
        a, b = tf.ones((2, 3)), tf.ones((4, 5))
        a + b
        """,
        "`a`|(4, 5)",
        None,
    ),
    "batches_stacked_with_a_short_last": Scenario(
        """
        squares = [tf.square(batch) for batch in slices(X).batch(8)]
        whole = tf.stack(squares)
        """,
        "`squares`|last one of 4",
        "np.allclose(whole, X**2)",
    ),
    "sequences_of_other_lengths_stacked": Scenario(
        """
        rows = tf.stack([tf.range(length) for length in (3, 2)])
        """,
        "differ in length|adds zeros",
        "rows.numpy().tolist() == [[0, 1, 2], [0, 1, 0]]",
        confidence="likely",
    ),
    "operands_swapped": Scenario(
        """
        weights, rows = tf.ones((4, 2)), tf.constant(X)
        product = tf.matmul(weights, rows)
        """,
        "`weights`|`rows`",
        "np.allclose(product[:, 0], X.sum(1))",
    ),
    "block_wider_than_its_input": Scenario(
        """
        class Block(layers.Layer):
            def __init__(self, width):
                super().__init__()
                self.project = layers.Dense(width)
            def call(self, rows):
                change = self.project(rows)
                return rows + change
        --
        mixed = Block(6)(tf.constant(X))
        """,
        "`rows`|`change`",
        "mixed.shape == (20, 4)",
    ),
    "positions_for_another_length": Scenario(
        """
        class Tokens(layers.Layer):
            def __init__(self):
                super().__init__()
                self.words, self.places = layers.Embedding(9, 4), layers.Embedding(9, 4)
            def call(self, ids):
                words, places = self.words(ids), self.places(tf.range(8))
                return words + places
        --
        out = Tokens()(tf.ones((2, 6), "int32"))
        """,
        "Count 6 positions",
        "out.shape == (2, 6, 4)",
    ),
    "a_decoder_wider_than_its_state": Scenario(
        """
        source = target = tf.ones((1, 6, 2))
        _, h, c = layers.LSTM(3, return_state=True)(source)
        --
        out = layers.LSTM(5)(target, initial_state=[h, c])
        """,
        "has 5 units|3 wide",
        "out.shape[-1] == 3",
        keras=3,
    ),
    "a_flat_column_joined_to_a_table": Scenario(
        """
        table, column = tf.constant(X), tf.constant(X[:, 0])
        out = tf.concat([table, column], axis=1)
        """,
        "last axis",
        "np.array_equal(out, np.c_[X, X[:, 0]])",
    ),
    "a_matrix_times_a_vector": Scenario(
        """
        w = tf.ones(4)
        out = tf.matmul(X, w) - y
        """,
        "`w`",
        "out.shape == (20,) and np.allclose(out, X.sum(1) - y, atol=1e-5)",
    ),
    "a_vector_times_a_matrix": Scenario(
        """
        row, w = tf.constant(X[0]), tf.ones((4, 2))
        out = row @ w
        """,
        "`row`",
        "np.allclose(out, X[0].sum())",
    ),
    "a_residual_block_without_padding": Scenario(
        """
        inputs = keras.Input((8, 8, 3))
        block = layers.Conv2D(3, 3)(inputs)
        out = layers.Add()([inputs, block])
        """,
        "Pad the convolutions",
        "out.shape[1:] == (8, 8, 3)",
    ),
    "a_wider_dense_block_added_with_plus": Scenario(
        """
        inputs = keras.Input((4,))
        block = layers.Dense(6)(inputs)
        out = inputs + block
        """,
        "Project the shortcut",
        "out.shape[1:] == (6,)",
    ),
    "a_grey_image_among_coloured_ones": Scenario(
        """
        for name, channels in (("a.png", 3), ("b.png", 1)):
            tf.io.write_file(name, tf.io.encode_png(np.ones((8, 8, channels), "uint8")))
        def load(path):
            return tf.reshape(tf.io.decode_png(tf.io.read_file(path)), [8, 8, 3])
        --
        out = list(slices(["a.png", "b.png"]).map(load))
        """,
        "3 channels",
        "[it.shape for it in out] == [(8, 8, 3)] * 2",
        confidence="likely",
    ),
    "images_of_several_sizes_are_resized": Scenario(
        """
        for side in (8, 12):
            tf.io.write_file(f"{side}.png", tf.io.encode_png(np.ones((side, side, 3), "uint8")))
        def load(path):
            return tf.reshape(tf.io.decode_png(tf.io.read_file(path), channels=3), [8, 8, 3])
        ds = slices(["8.png", "12.png"]).map(load)
        --
        out = list(ds)
        """,
        "Resize the images",
        "[it.shape for it in out] == [(8, 8, 3)] * 2",
        confidence="likely",
    ),
    "the_mean_of_uneven_batches": Scenario(
        """
        parts = [batch for batch in slices(X).batch(8)]
        out = tf.reduce_mean(parts)
        """,
        "last one of 4",
        "np.isclose(out, X.mean())",
    ),
    "a_reshape_for_a_full_batch": Scenario(
        """
        BATCH_SIZE = 8
        out = [tf.reshape(batch, (BATCH_SIZE, 2, 2)) for batch in slices(X).batch(BATCH_SIZE)]
        """,
        "last batch is shorter",
        "[len(it) for it in out] == [8, 8, 4]",
        confidence="likely",
    ),
    "a_matrix_as_an_initializer": Scenario(
        "model = stack((5,), layers.Embedding(20, 8, embeddings_initializer=keras.initializers.Constant(X)))",
        "pretrained matrix",
        "np.array_equal(model.get_weights()[0], X)",
        keras=3,
        confidence="likely",
    ),
    "a_vector_of_another_length": Scenario(
        """
        w = tf.ones(3)
        tf.matmul(X, w)
        """,
        "cannot be matrix-multiplied",
        None,
    ),
}


@each(SCENARIOS)
def test_the_first_fix_does_the_work(notebook, scenario):
    scenario.play(notebook, CAUSE)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Incompatible shapes: [5,3] vs. [8,3] [Op:AddV2]", "batch sizes differ"),
        ("Input to reshape is a tensor with 12 values, but the requested shape has 20", "12 values"),
        ("ValueError: Negative dimension size caused by subtracting 5 from 2", "window of 5"),
    ],
)
def test_the_text_alone_names_the_cause(text, says):
    diagnosis = gpudoctor.explain(text)
    assert diagnosis.cause == CAUSE
    assert says in diagnosis.headline


@pytest.mark.parametrize(
    "text",
    [
        "ValueError: operands could not be broadcast together with shapes (2,3) (4,)",
        "ValueError: cannot reshape array of size 12 into shape (5,4)",
    ],
)
def test_a_near_miss_is_not_this_cause(text):
    assert getattr(gpudoctor.explain(text), "cause", None) != CAUSE


EXCERPTS = [
    "InvalidArgumentError: condition [8,5], then [8,4], and else [] must be broadcastable",
    "InvalidArgumentError: assertion failed: [Need value.shape >= size, got ] [20 20 3] [32 32 3]",
    "InvalidArgumentError: Paddings must be non-negative: 0 -4\n\t [[{{node Pad}}]]",
    "InvalidArgumentError: padded_shape[0]=31 is not divisible by block_shape[0]=2",
    "InvalidArgumentError: data.shape = [8,3] does not start with segment_ids.shape = [9]",
    "InvalidArgumentError: Cannot multiply A and B because inner dimension does not match: 20 vs. 30.",
]


@pytest.mark.parametrize("text", EXCERPTS)
def test_an_excerpt_names_it(text):
    assert cause_of(text) == CAUSE


WORDINGS = [
    "ValueError: Operands could not be broadcast together with shapes (8, 8, 4) (8, 8, 6)",
    "ValueError: Negative dimension size caused by subtracting 3 from 2",
    "ValueError: Dimensions must be equal, but are 4 and 6",
    "ValueError: Cannot reshape a tensor with 12 elements to shape [5,2] (10 elements)",
    "ValueError: Shape (4, 6) must have rank at least 3",
    "ValueError: Shape must be rank 2 but is rank 3",
    "ValueError: Dimension 1 in both shapes must be equal, but are 4 and 6.",
    "ValueError: All dimensions of `value` and `key`, except the last one, must be equal.",
    "InvalidArgumentError: Incompatible shapes: [4,3] vs. [4,5]",
    "InvalidArgumentError: Input to reshape is a tensor with 12 values, but the requested shape has 10",
    "InvalidArgumentError: ConcatOp : Dimensions of inputs should match: shape[0] = [2,3] vs. shape[1] = [4,5]",
    "InvalidArgumentError: Expected size[1] in [0, 4], but got 9 [Op:Slice]",
    "InvalidArgumentError: Expected multiples argument to be a vector of length 3 but got length 2",
    "InvalidArgumentError: Reduction axis 1 is empty in shape [4,0]",
    "InvalidArgumentError: input must have at least k columns. Had 3, needed 5",
]


@pytest.mark.parametrize("text", WORDINGS)
def test_a_wording_names_it_however_it_is_quoted(text):
    assert_named_however_quoted(text, CAUSE)
