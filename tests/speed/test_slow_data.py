"""Edits to pipelines and loaders keep the examples, and what differs between epochs."""

TWO_EPOCHS = "[np.concatenate([batch[0] for batch in data]).tolist() for _ in range(2)]"
LOOP = "for epoch in range(2):\n    for rows, labels in data:\n        model(rows)"
MODEL = "model = build()"


def test_a_map_is_split_at_its_first_random_step_and_the_shuffle_follows_the_cache(speed, notebook):
    pipeline = """
        def prepare(row, label):
            scale = 2.0
            row = tf.abs(row) * scale
            return tf.concat([row[:3], tf.random.uniform([1]) * scale], 0), label
        data = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(64).map(prepare).batch(16)
    """
    card = speed("Cache what", MODEL, pipeline, LOOP)
    assert card.cause == "speed.input-pipeline"
    assert ".cache().shuffle(64).map(prepare_each_epoch" in card.fixes[0].edits[0].new
    notebook.apply(card)
    first, second = notebook.value(TWO_EPOCHS)
    expected = sorted(notebook.value("(abs(x) * 2)[:, :3]"))
    assert sorted(row[:3] for row in first) == sorted(row[:3] for row in second) == expected
    assert [row[:3] for row in first] != [row[:3] for row in second]
    assert {row[3] for row in first} != {row[3] for row in second}


def test_python_that_draws_is_not_cached(speed):
    pipeline = """
        def jitter(row):
            return row + np.float32(np.random.rand() < 0.001)
        data = tf.data.Dataset.from_tensor_slices((x, y))
        data = data.map(lambda row, label: (tf.numpy_function(jitter, [row], "float32"), label)).batch(16)
    """
    assert not speed("Cache", MODEL, pipeline, LOOP).fixes


def test_a_cache_that_does_not_fit_is_not_offered(speed, notebook):
    pipeline = "data = tf.data.Dataset.from_tensor_slices((x, y)).map(lambda a, b: (a * 2, b)).batch(16)"
    notebook.run(MODEL, pipeline, LOOP)
    notebook.run("import gpudoctor.speed.search as s; real = s.read_ram; s.read_ram = lambda: type(real())(0, 1000)")
    try:
        card = speed("Cache")
    finally:
        notebook.run("s.read_ram = real")
    assert not card.fixes and "of RAM, and only 1000 bytes is free" in card.text


def test_a_map_over_batches_still_sees_one_row_at_a_time(speed, notebook):
    pipeline = "data = tf.data.Dataset.from_tensor_slices(x).map(lambda row: row - tf.reduce_mean(row)).batch(24)"
    card = speed("Map whole", MODEL, pipeline, "scores = model.predict(data, verbose=0)")
    notebook.run("before = scores")
    notebook.apply(card)
    assert notebook.value("scores is not before and np.allclose(scores, before, atol=1e-5)")


def test_a_generator_over_rows_becomes_slices(speed, notebook):
    pipeline = """
        def rows():
            for index in range(len(x)):
                yield x[index] / 2, y[index]
        data = tf.data.Dataset.from_generator(rows, output_signature=(tf.TensorSpec([4]), tf.TensorSpec([1]))).batch(16)
    """
    card = speed("Slice", MODEL, pipeline, LOOP)
    assert "from_generator" not in card.fixes[0].edits[0].new
    notebook.apply(card)
    assert notebook.value(TWO_EPOCHS) == [notebook.value("x / 2")] * 2


def test_a_sequence_reads_each_file_once_and_augments_a_copy(speed, notebook):
    loader = """
        for index in range(4):
            np.save(f"{index}.npy", x[16 * index : 16 * index + 16])
        class Batches(keras.utils.Sequence):
            def __len__(self):
                return 4
            def __getitem__(self, index):
                rows = np.load(f"{index}.npy")
                rows += np.float32(np.random.rand())
                return rows, y[:16]
        data = Batches()
    """
    card = speed("Read and prepare", MODEL, loader, "model.fit(data, epochs=2, verbose=0)")
    notebook.apply(card)
    notebook.run("import os; os.remove('0.npy')")
    shifts = notebook.value("[(data[0][0] - x[:16]).mean() for _ in range(20)]")
    assert len(set(shifts)) == 20 and all(0 <= shift <= 1 for shift in shifts)


def test_images_are_read_once_and_their_iterator_stays(speed, notebook):
    flow = """
        import os
        for index in range(8):
            os.makedirs(f"photos/{index % 2}", exist_ok=True)
            keras.utils.save_img(f"photos/{index % 2}/{index}.png", rng.random((8, 8, 3)))
        augment = tf.keras.preprocessing.image.ImageDataGenerator(channel_shift_range=9)
        flow = augment.flow_from_directory("photos", (4, 4), batch_size=4)
        model = keras.Sequential([keras.Input((4, 4, 3)), layers.Flatten(), layers.Dense(2, "softmax")])
        model.compile("sgd", "categorical_crossentropy")
    """
    card = speed("Read and resize", flow, "model.fit(flow, epochs=2, verbose=0)")
    assert "the first batch and augmentation that differs between epochs" in card.text, card.text
    notebook.apply(card)
    assert notebook.value("[int(model.optimizer.iterations.numpy()), len(flow.filenames)]") == [8, 8]


def test_batches_that_are_reordered_in_each_epoch_are_not_kept_whole(speed):
    loader = """
        class Batches(keras.utils.Sequence):
            order = np.arange(64)
            def __len__(self):
                return 2
            def on_epoch_end(self):
                np.random.shuffle(self.order)
            def __getitem__(self, index):
                return x[self.order[index::2]], y[self.order[index::2]]
        data = Batches()
    """
    card = speed("Make each batch", MODEL, loader, "model.fit(data, epochs=2, verbose=0)")
    assert not card.fixes and "Make each batch" not in card.text
