"""The estimate's structure. `benchmarks/memory.py` holds its figures to real peaks."""

import pytest

SETUP = """
from gpudoctor.probes.activations import activations_of
from gpudoctor.probes.forward_pass import forward_pass
from gpudoctor.probes.weight_memory import weight_memory

def each(model, trains=True, shapes=(), **options):
    return activations_of(model, forward_pass(model, shapes), trains, **options).total

def convolutions(size=16, **options):
    stack = [layers.Conv2D(8, 1, activation="relu", **options) for _ in range(10)]
    return keras.Sequential([keras.Input((size, size, 1)), *stack])

def on_top_of(base):
    inputs = keras.Input((16, 16, 1))
    return keras.Model(inputs, layers.Dense(1)(layers.GlobalAveragePooling2D()(base(inputs))))

def sequences(length, make):
    inputs = keras.Input((length, 4))
    return keras.Model(inputs, layers.Dense(1)(make(inputs)))
"""
OUTPUT = 16 * 16 * 8 * 4  # of each convolution


@pytest.fixture
def models(notebook):
    notebook.run(SETUP)
    return notebook


def test_training_keeps_every_output_and_a_frozen_backbone_none(models):
    models.run("base = convolutions()\nmodel = on_top_of(base)")
    training, inference, eager = models.value("[each(model), each(model, False), each(model, False, is_eager=True)]")
    assert 10 * OUTPUT < training < 13 * OUTPUT and 2 * OUTPUT < inference < 3 * OUTPUT and eager > 10 * OUTPUT
    assert models.value("each(on_top_of(convolutions(None)))") == training  # open axes take the outer model's
    assert models.value("each(on_top_of(convolutions(dtype='mixed_float16')))") < 0.7 * training
    models.run("base.trainable = False")
    assert models.value("each(model)") == pytest.approx(inference, rel=0.01)


def test_a_frozen_layer_after_one_that_trains_still_passes_gradients(models):
    models.run("model = convolutions()\nfor layer in model.layers[1:]:\n    layer.trainable = False")
    assert models.value("each(model)") > 10 * OUTPUT


def test_recurrence_grows_with_the_length_and_attention_with_its_square(models):
    lstm, attention = "layers.LSTM(16)", "lambda x: layers.MultiHeadAttention(2, 2)(x, x)"
    growth = "each(sequences(400, {0})) / each(sequences(200, {0}))"
    assert models.value(growth.format(lstm)) == pytest.approx(2, rel=0.05)
    assert models.value(growth.format(attention)) == pytest.approx(4, rel=0.05)


def test_the_data_gives_the_open_axes_and_time_steps_multiply(models):
    models.run("frames = keras.Sequential([keras.Input((5, 16, 16, 1)), layers.TimeDistributed(convolutions())])")
    assert models.value("forward_pass(convolutions(None)).is_sized") is False
    one = models.value("each(convolutions(None), shapes=[(None, 16, 16, 1)])")
    assert [one, 5 * one] == models.value("[each(convolutions()), each(frames)]")


def test_a_subclass_is_read_without_running_any_of_it(models):
    models.run(
        """
        ran = []
        class Odd(layers.Layer):
            def call(self, x):
                ran.append("call")
                return x
            def compute_output_shape(self, shape):
                ran.append("shape")
                return shape
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.first, self.odd, self.last = layers.Conv2D(8, 1), Odd(), layers.Conv2D(8, 1)
                self.twice = layers.Lambda(lambda x: ran.append("lambda") or 2 * x)
            def call(self, x):
                return self.twice(self.last(self.odd(self.first(x))))
        model = Net()
        model(np.zeros((1, 16, 16, 1), "float32"))
        ran.clear()
        """
    )
    assert 3 * OUTPUT < models.value("each(model)") < 12 * OUTPUT
    assert models.value("ran") == []


def test_each_optimizer_is_counted_as_it_builds_itself(models):
    models.run(
        """
        model, made = convolutions(), keras.optimizers
        def copies(optimizer):
            counted = weight_memory(model, optimizer, trains=True)
            optimizer.build(model.trainable_variables)
            built = sum(int(np.prod(variable.shape)) for variable in optimizer.variables)
            return [counted.optimizer // counted.weights, built // model.count_params()]
        tried = [made.SGD(), made.SGD(momentum=0.9), made.Adam(), made.AdamW(amsgrad=True), made.Adagrad()]
        tried += [made.RMSprop(), made.RMSprop(momentum=0.5, centered=True), made.Adam(use_ema=True)]
        """
    )
    counted, built = zip(*models.value("list(map(copies, tried))"), strict=True)
    assert counted == built and counted[1:] == (1, 2, 3, 1, 1, 3, 3)
