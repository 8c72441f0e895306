"""Edits to loops, steps and calls keep their results and their side effects."""

import pytest

PARTS = "model, optimizer = build(), keras.optimizers.SGD(0.01)"
LOOP = """
import io
losses, log = [], io.StringIO()
for step in range(8):
    weight = step / 8
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(x) - y) ** 2) * 0 + weight * 2
        losses.append(float(loss))
    gradients = tape.gradient(loss, model.trainable_weights)
    log.write("a step")
    optimizer.apply_gradients(zip(gradients, model.trainable_weights))
"""


def test_a_traced_step_keeps_its_log_and_its_schedule(speed, notebook):
    card = speed("Trace the step", PARTS, LOOP)
    assert card.cause == "speed.eager" and "trains `model` further" in card.text
    assert notebook.value("int(optimizer.iterations.numpy())") == 8
    notebook.apply(card)
    assert notebook.value("log.getvalue()") == "a step" * 8
    assert notebook.value("losses") == [step / 4 for step in range(8)]
    assert notebook.value("[int(optimizer.iterations.numpy()), train_step.experimental_get_tracing_count()]") == [16, 1]


@pytest.mark.parametrize("term", ["np.random.rand()", "schedule()", "settings['weight']"])
def test_what_a_trace_would_freeze_is_not_traced(speed, term):
    helpers = "settings = {}\ndef schedule():\n    return weight"
    loop = LOOP.replace("weight * 2", term).replace("    with", "    settings['weight'] = weight\n    with")
    assert not speed("Trace the step", PARTS, helpers, loop).fixes


def test_a_candidate_whose_results_differ_is_dropped(speed):
    function = "@tf.function\ndef scaled(rows, factor):\n    return rows * (2.0 if type(factor) is float else 3.0)"
    card = speed("Pass the", function, "sums = [float(tf.reduce_sum(scaled(x, step / 4))) for step in range(4)]")
    assert not card.fixes and "`sums[0]` came out different" in card.text


def test_a_function_is_traced_once_for_all_shapes(speed, notebook):
    function = "@tf.function\ndef middle(rows):\n    return tf.reduce_sum(rows) / rows.shape[0]"
    card = speed("Trace `middle`", function, "means = [float(middle(x[:rows, 0])) for rows in range(1, 9)]", tries=2)
    assert card.cause == "speed.retracing"
    notebook.apply(card)
    assert notebook.value("means") == pytest.approx(notebook.value("[x[:rows, 0].mean() for rows in range(1, 9)]"))
    assert notebook.value("middle.experimental_get_tracing_count()") <= 2


def test_a_loop_that_feeds_on_its_output_is_not_batched_but_still_gains(speed, notebook):
    loop = "row = x[:1]\nfor _ in range(3):\n    row = row + model.predict(row, verbose=0)"
    assert not speed("Predict all", "model = build()", loop).fixes
    card = speed("Use `predict_on_batch`")
    assert card.cause == "speed.one-at-a-time"
    before = notebook.value("row[0]")
    notebook.apply(card)
    assert notebook.value("row[0]") == pytest.approx(before)
    assert not speed("Use `predict_on_batch`").fixes


def test_a_list_is_not_filled_twice_and_a_file_is_copied_first(speed, notebook, tmp_path):
    loop = """
        for index in range(6):
            scores.append((index, float(model.predict_on_batch(x[index][None])[0, 0])))
        np.savetxt("scores.txt", scores)
    """
    notebook.run("model = build()\nscores = []", loop)
    before = notebook.value("scores")
    (tmp_path / "scores.txt").write_text("mine")
    card = speed("Predict all")
    assert (tmp_path / "scores.txt").read_text() == "mine" and "writes `scores.txt` again" in card.text
    notebook.apply(card)
    assert notebook.value(f"len(scores) == 6 and np.allclose(scores, {before}, atol=1e-5)")
    assert (tmp_path / "scores-before-fix.txt").read_text() == "mine"


def test_longer_executions_divide_the_steps_and_keep_the_optimizer(speed, notebook):
    data = "model = build()\ndata = tf.data.Dataset.from_tensor_slices((x, y)).batch(2).repeat()"
    notebook.run(data, "model.fit(data, steps_per_epoch=70, epochs=2, verbose=0)", "optimizer = model.optimizer")
    card, weights = speed("Run 35 steps"), notebook.value("model.get_weights()")
    assert card.cause == "speed.step-overhead" and "steps_per_execution=35" in card.fixes[0].edits[0].new
    notebook.apply(card)
    assert notebook.value("[model.optimizer is optimizer, int(optimizer.iterations.numpy())]") == [True, 280]
    notebook.run("%gpudoctor undo")
    assert notebook.value("[model.get_weights(), int(optimizer.iterations.numpy())]") == [weights, 140]


def test_a_model_that_the_cell_makes_anew_is_kept(speed, notebook):
    cell = 'model = build()\nmodel.compile("sgd", "mse", run_eagerly=True)\nmodel.fit(x, y, epochs=2, verbose=0)'
    card = speed("Run the steps as graphs", cell)
    assert card.cause == "speed.eager" and "today's is kept as `model_before_fix`" in card.text
    weights = notebook.value("model.get_weights()")
    notebook.apply(card)
    assert notebook.value("[model.run_eagerly, model_before_fix.get_weights()]") == [False, weights]


def test_what_changes_the_numbers_is_a_guess_and_says_so(speed):
    card = speed("Train in batches", "model = build()", "model.fit(x, y, batch_size=2, verbose=0)")
    assert card.fixes[0].grade == "guess" and "changes the numbers" in card.fixes[0].consequences[0]


def test_a_loop_of_small_steps_moves_into_the_graph(speed, notebook):
    step = "data = tf.data.Dataset.from_tensor_slices(y).batch(2)\nstep = tf.function(lambda rows: tf.reduce_sum(rows))"
    card = speed("Run the loop", step, "total = 0.0\nfor rows in data:\n    total += step(rows)")
    assert card.cause == "speed.step-overhead"
    notebook.apply(card)
    assert notebook.value("float(total)") == pytest.approx(notebook.value("y.sum()"), abs=1e-3)


@pytest.mark.parametrize(
    ("title", "edit"), [("Use mixed", "set_global_policy('mixed_float16')"), ("Let the", "layers.GRU(2)")]
)
def test_edits_for_a_gpu_are_guesses(speed, notebook, title, edit):
    model = "model = keras.Sequential([keras.Input((4, 1)), layers.GRU(2, unroll=True)])"
    notebook.run(model, "scores = model.predict(x[..., None], verbose=0)")
    notebook.run(
        "import gpudoctor.notebook.speed as s; real = s.tensorflow_devices; s.tensorflow_devices = lambda: ['GPU']"
    )
    try:
        [fix] = speed(title).fixes
    finally:
        notebook.run("s.tensorflow_devices = real")
    assert fix.grade == "guess" and edit in fix.edits[0].new
    assert notebook.value("keras.mixed_precision.global_policy().name") == "float32"
