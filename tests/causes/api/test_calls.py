"""Calls that are put together wrongly: each kind as people write it, and where no sure fix exists."""

from functools import partial

import pytest
from ports import Port, diagnose
from scenarios import each

Slip = partial(Port, cause="api.misuse", keras=None)
PETS = """
        for number in range(8):
            picture = tf.io.encode_png(np.full((4, 4, 3), number, 'uint8'))
            tf.io.write_file(f'pets/{"ab"[number % 2]}/{number}.png', picture)"""
SCORED = """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse', metrics=['mse', 'mae'])
        scores = model.evaluate(X, y, verbose=0)"""
PAIR = """
        def build(name=None):
            inputs = keras.Input((4,))
            return keras.Model(inputs, layers.Dense(1, name='head')(inputs), name=name)
        first, second = build('net'), build('net')
        wanted = first(X) + second(X)"""

PORTS = {
    "layers that are never called": Slip(
        """
        inputs = keras.Input((4,))
        hidden = layers.Dense(3)(inputs)
        dropped = layers.Dropout(0.5)
        x = layers.Dense(2)(dropped)
        x = layers.BatchNormalization()
        x = layers.Activation('relu')
        shared = layers.Dense(2)
        model = keras.Model(inputs, shared(x))
        """,
        "assert [type(layer).__name__[:4] for layer in model.layers[1:]] == 'Dens Drop Dens Batc Acti Dens'.split()",
    ),
    "tensors given to constructors": Slip(
        """
        def build():
            a, b = keras.Input((4,)), keras.Input((4,))
            total = layers.Add([a, b])
            both = layers.concatenate(axis=1)([total, a])
            flat = layers.Flatten(both)
            return keras.Model([a, b], layers.Concatenate([flat, b], axis=-1))
        --
        model = build()
        """,
        "assert np.allclose(model([X, 2 * X]), np.hstack([3 * X, X, 2 * X]))",
    ),
    "counts that are floats": Slip(
        """
        rows = tf.data.Dataset.from_tensor_slices((X, y))
        size = 0.7 * len(X)
        --
        train, held_out = rows.take(size).batch(16 / 2), rows.skip(size)
        model = keras.Sequential([keras.Input((4,)), layers.Dense(8 * 0.25), layers.Dense(1)])
        model.compile('sgd', 'mse')
        run = model.fit(train, epochs=4 / 2, steps_per_epoch=np.floor(2.5), verbose=0)
        """,
        "assert (len(train), len(held_out), int(model.optimizer.iterations)) == (5, 15, 4)",
    ),
    "a subset without the other's seed": Slip(
        PETS
        + """
        train = keras.utils.image_dataset_from_directory('pets', validation_split=0.5, subset='training', seed=7)
        --
        valid = keras.utils.image_dataset_from_directory('pets', validation_split=0.5, subset='validation')
        valid = valid.cache()
        paths, classes = valid.file_paths, valid.class_names
        """,
        "assert len({*paths, *train.file_paths}) == 8 and classes == ['a', 'b']",
    ),
    "class names after a chain": Slip(
        PETS
        + """
        def load(folder):
            return keras.utils.image_dataset_from_directory(folder).prefetch(1)
        train = load('pets')
        --
        classes = train.class_names
        """,
        "assert classes == ['a', 'b']",
    ),
    "a score found by its name": Port(
        SCORED
        + """
        --
        error = scores[model.metrics_names.index('mae')]
        """,
        "assert np.isclose(error, np.abs(model(X)[:, 0] - y).mean())",
    ),
    "a table of the scores of two outputs": Port(
        """
        inputs = keras.Input((4,))
        model = keras.Model(inputs, [layers.Dense(1, name=name)(inputs) for name in 'za'])
        model.compile('sgd', ['mse', 'mse'], metrics=[['mse', 'mae'], ['mae']])
        --
        table = pd.DataFrame([model.evaluate(X, [y, y], verbose=0)], columns=model.metrics_names)
        """,
        "assert table.iloc[0].to_dict() == model.evaluate(X, [y, y], verbose=0, return_dict=True)",
    ),
    "a function for each layer, with a phase": Port(
        """
        from tensorflow.keras import backend as K
        model = keras.Sequential([keras.Input((4,)), layers.Dropout(0.5), layers.BatchNormalization()])
        --
        phase = K.learning_phase()
        functions = [K.function(model.inputs + [phase], layer.output) for layer in model.layers]
        noisy, again, plain = ([function([X, on]) for function in functions] for on in (1, 1, 0))
        """,
        """
        assert np.allclose(plain[0], X) and (noisy[0] == 0).any() and (noisy[0] != again[0]).any()
        assert not model.layers[1].moving_mean.numpy().any()
        """,
    ),
    "two models with one name": Slip(
        PAIR
        + """
        --
        inputs = keras.Input((4,))
        both = keras.Model(inputs, layers.Add()([first(inputs), second(inputs)]))
        """,
        "assert np.allclose(both(X), wanted)",
    ),
    "joined graphs with the same layer names": Slip(
        PAIR
        + """
        def join(models):
            return keras.Model([each.input for each in models], layers.Add()([each.output for each in models]))
        --
        both = join([first, second])
        """,
        "assert np.allclose(both([X, X]), wanted)",
    ),
    "one name in a loop": Slip(
        """
        x = inputs = keras.Input((4,))
        for units in (3, 2):
            x = layers.Dense(units, name='hidden')(x)
        model = keras.Model(inputs, x)
        """,
        "assert [layer.units for layer in model.layers[1:]] == [3, 2]",
    ),
    "a method whose first write is refused": Port(
        """
        class Keeper:
            def keep(self, model):
                model.save_weights('kept.h5')
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        keeper = Keeper()
        --
        keeper.keep(model)
        """,
        "assert os.listdir() == ['kept.weights.h5']",
    ),
}


@each(PORTS)
def test_one_fix_keeps_the_meaning(notebook, scenario):
    scenario.play(notebook)


def test_a_layer_that_could_follow_either_of_two_tensors_is_a_guess(notebook):
    cells = """
        x = inputs = keras.Input((4,))
        hidden = layers.Dense(3)(x)
        x = layers.Dropout(0.5)
        outputs = layers.Dense(1)(x)
        """
    assert [fix.grade for fix in diagnose(notebook, cells, None).fixes] == ["guess"]


def test_no_seed_is_added_where_the_subsets_would_overlap(notebook):
    cells = """
        --
        train = keras.utils.image_dataset_from_directory('pets', validation_split=0.5, subset='training')
        valid = keras.utils.image_dataset_from_directory('pets', validation_split=0.5, subset='validation',
                                                         shuffle=False)
        """
    found = diagnose(notebook, PETS + cells, None)
    assert not found.fixes and "overlap" in found.text


@pytest.mark.parametrize("line", ["settings['rate']", "[][0]"])
def test_another_look_up_is_not_put_down_to_the_names(notebook, line):
    cells = f"""
        named, settings = dict(zip(model.metrics_names, scores)), {{}}
        --
        print(named['loss'], {line})
        """
    assert diagnose(notebook, SCORED + cells) is None


def test_a_method_that_has_written_before_it_failed_does_not_write_again(notebook):
    cells = """
        class Keeper:
            def keep(self, model):
                open('log.txt', 'a').write('x')
                model.save_weights('kept.h5')
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        --
        keeper = Keeper()
        keeper.keep(model)
        """
    found = diagnose(notebook, cells)
    if found.fixes[0].code:
        notebook.apply(found)
    assert notebook.value("open('log.txt').read()") == "x"
