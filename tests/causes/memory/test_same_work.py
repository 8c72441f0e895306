"""A smaller batch leaves the rest meaning what it did. With no limit known, it is a quarter of the old one."""

import pytest

OOM = "OOM when allocating tensor with shape[7] and type float on /device:GPU:0 by allocator GPU_0_bfc"
SETUP = f"""
X, y = rng.random((64, 2)).astype("float32"), np.zeros(64)
faults = [tf.errors.ResourceExhaustedError(None, None, {OOM!r})]
def once(logs=None):
    if faults:
        raise faults.pop()
start = keras.callbacks.LambdaCallback(on_train_begin=once)
model = keras.Sequential([keras.Input((2,)), layers.Dense(1)])
model.compile("sgd", "mse")
rows = tf.data.Dataset.from_tensor_slices((X, y))
"""
FIT = "history = model.fit({}, callbacks=[start], verbose=0)"
SCHEDULED = "model.compile(keras.optimizers.SGD({}), 'mse')"
OWN_SCHEDULE = """
class Falling(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, total_steps, warm_steps=0):
        self.total = total_steps + warm_steps
    def __call__(self, step):
        return 1 - tf.cast(step, "float32") / self.total
"""
GENERATOR = """
def feed(n):
    while True:
        for at in range(0, 64, n):
            yield X[at : at + n], y[at : at + n]
"""
CASES = {
    "a count from the examples, not the batches": (
        "gen = tf.keras.preprocessing.image.ImageDataGenerator().flow(X.reshape(64, 1, 1, 2)[..., :1], y, 32)",
        FIT.format("gen, steps_per_epoch=gen.n // 32"),
        ["y, 8)", "steps_per_epoch=(gen.n // 32) * 4"],
    ),
    "counts that follow": (
        "BS = 32\nds = rows.batch(BS)",
        FIT.format("ds.repeat(), steps_per_epoch=len(ds), validation_data=ds, validation_steps=len(X) // BS"),
        ["BS = 8"],
    ),
    "a count that serves something else too": (
        "N = 2\nds = rows.batch(32).repeat()",
        FIT.format("ds, steps_per_epoch=N, epochs=N"),
        ["batch(8)", "steps_per_epoch=N * 4, epochs=N,"],
    ),
    "a split after batch": (
        "ds = rows.batch(16)\nheld, train = ds.take(1), ds.skip(1)",
        FIT.format("train, validation_data=held"),
        ["batch(4)\nheld, train = ds.take(4), ds.skip(4)"],
    ),
    "a generator's stride": (GENERATOR, FIT.format("feed(32), steps_per_epoch=2"), ["feed(8), steps_per_epoch=8"]),
    "a size that is no power of two": (
        "ds = rows.repeat().batch(100)",
        FIT.format("ds, steps_per_epoch=3"),
        ["batch(25)", "steps_per_epoch=12"],
    ),
    "boundaries": (
        SCHEDULED.format("keras.optimizers.schedules.PiecewiseConstantDecay([2, 4], [1.0, 0.1, 0.01])"),
        FIT.format("X, y, batch_size=32"),
        ["[8, 16], [1.0", "batch_size=8"],
    ),
    "a schedule that follows in part": (
        f"{OWN_SCHEDULE}\nBS = 32\n{SCHEDULED.format('Falling(5 * (64 // BS), 3)')}",
        FIT.format("X, y, batch_size=BS"),
        ["Falling(5 * (64 // BS), 12)"],
    ),
    "a later predict, and validation": (
        "pass",
        FIT.format("X, y, batch_size=32, validation_data=rows.batch(40)") + "\nout = model.predict(X, batch_size=64)",
        ["batch_size=8, validation_data=rows.batch(8)", "predict(X, batch_size=8)"],
    ),
    "a size for each replica": (
        "REPLICAS = 2\nBS = 16 * REPLICAS",
        FIT.format("X, y, batch_size=BS"),
        ["BS = 4 * REPLICAS"],
    ),
    "a loop over a fixed number of batches": (
        "bs, n_batches = 32, 2",
        "for i in range(n_batches):\n    once()\n    model(X[i * bs : (i + 1) * bs])",
        ["bs, n_batches = 8, 8"],
    ),
}


@pytest.mark.parametrize(("before", "failing", "edited"), CASES.values(), ids=CASES)
def test_the_edits(notebook, before, failing, edited):
    if "ImageDataGenerator" in before:
        pytest.importorskip("scipy")
        before += "\nmodel = keras.Sequential([keras.Input((1, 1, 1)), layers.Flatten()])\nmodel.compile('sgd', 'mse')"
    fix = notebook.diagnose(SETUP, before, failing).fixes[0]
    assert fix.code and fix.grade != "guess" and len(fix.edits) <= len(edited)
    assert all(any(text in edit.new for edit in fix.edits) for text in edited), fix.edits


@pytest.mark.parametrize("schedule", ["keras.optimizers.schedules.PolynomialDecay(1.0, 8, 0.0)", "Falling(8)"])
def test_a_schedule_is_as_far_after_an_epoch(notebook, schedule):
    notebook.apply(
        notebook.diagnose(SETUP, OWN_SCHEDULE, SCHEDULED.format(schedule), FIT.format("X, y, batch_size=32"))
    )
    rate = "float(model.optimizer._learning_rate(model.optimizer.iterations))"
    assert notebook.value(f"[history.params['steps'], {rate}]") == [8, 0.75]


@pytest.mark.parametrize(("data", "edited"), [("X, y, batch_size=BS", "batch_size=8"), ("ds", "ds.rebatch(8)")])
def test_a_phase_that_has_finished_keeps_its_batch_and_its_training(notebook, data, edited):
    found = notebook.diagnose(
        SETUP,
        "BS = 32\nds = rows.repeat().batch(BS)",
        f"model.fit({data}, steps_per_epoch=64 // BS, verbose=0)",
        FIT.format(f"{data}, steps_per_epoch=64 // BS"),
    )
    assert [edited in edit.new for edit in found.fixes[0].edits] == [True]
    notebook.apply(found)
    assert notebook.value("[BS, int(model.optimizer.iterations)]") == [32, 2 + 8]


def test_a_stateful_model_gets_only_a_guess(notebook):
    stack = "keras.Input((2,), batch_size=32), layers.Reshape((2, 1)), layers.SimpleRNN(1, stateful=True)"
    built = f"model = keras.Sequential([{stack}])\nmodel.compile('sgd', 'mse')"
    found = notebook.diagnose(SETUP, built, FIT.format("X, y, batch_size=32"))
    assert [fix.grade for fix in found.fixes] == ["guess"] and "stateful" in found.fixes[0].consequences[0]
