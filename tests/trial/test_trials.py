"""What a trial cuts, finds and repairs."""

import pytest


def test_a_long_fit_is_cut_and_later_lines_see_a_whole_history(notebook, trial):
    result = notebook.run("""
        %%gpudoctor trial
        saves = keras.callbacks.ModelCheckpoint("{epoch}.weights.h5", save_weights_only=True)
        history = build().fit(x, y, 1, epochs=100_000, validation_split=0.1, validation_freq=50, callbacks=[saves])
        assert len(history.history["val_loss"]) == 100_000
    """)
    found = notebook.last()
    assert found.cause == "trial.passed" and found.text.startswith("✔"), found.text
    rows = {each.label: each.text for each in found.evidence}
    assert "hours" in rows["Time"] and rows["Disk"].split(",")[0].endswith(("MiB", "GiB"))
    updates = [output["data"]["text/plain"] for output in result.outputs("update_display_data")]
    assert any(text.startswith("Trial, ") for text in updates) and not result.stream()


def test_a_training_loop_in_an_earlier_cell_is_cut_and_other_loops_are_not(notebook, trial):
    notebook.run("""
        model, optimizer = build(), keras.optimizers.SGD()
        @tf.function
        def step(rows):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(model(rows)[:, 0])
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
        def train(steps):
            while steps:
                step(x)
                steps -= 1
        code = train.__code__
    """)
    found = trial("total = 0\nfor n in range(1000):\n    total += 1\ntrain(10**9)\nassert total == 1000")
    assert found.cause == "trial.passed" and "At least" in found.text, found.text
    notebook.run("assert train.__code__ is code", "train(3)")
    assert notebook.value("int(optimizer.iterations.numpy())") == 3


def test_faults_behind_the_training_get_one_fix_that_runs_the_real_cell(notebook, trial, tmp_path):
    notebook.run("model = build()\nwide = rng.random((8, 4))\nruns = []")
    cell = """runs.append(1)
history = model.fit(x, y + 1, epochs=3, verbose=0)
np.save("first.npy", model.predict(wide[0], verbose=0))"""
    found = trial(cell)
    assert (found.cause, found.failed_at.line) == ("model.label-out-of-range", 3), found.text
    [fix] = found.fixes
    assert fix.checked == "tried" and "Also" in found.text, found.text
    assert fix.edits[-1].old == f"%%gpudoctor trial\n{cell}" and "%%" not in fix.edits[-1].new
    assert notebook.value("runs") == [] and not list(tmp_path.iterdir())
    notebook.apply(found)
    assert notebook.value("[runs, history.epoch, len(np.load('first.npy'))]") == [[1], [0, 1, 2], 1]


def test_the_next_fix_is_tried_where_the_first_leads_to_an_error(notebook, trial):
    notebook.run("model, labels = build(), y + 1")
    first, second = notebook.diagnose("model.fit(x, labels, verbose=0)").fixes[:2]
    found = trial("model.fit(x, labels, verbose=0)\nassert model.output_shape[-1] == 3")
    assert [(fix.title, fix.checked) for fix in found.fixes] == [(second.title, "tried")], (first.title, found.text)


def test_a_cell_that_has_failed_may_be_tried_again_and_again(notebook, trial):
    cell = "model = build(2)\nhistory = model.fit(x, y, verbose=0)"
    for text in (cell, *[f"%%gpudoctor trial\n{cell}"] * 2):
        notebook.execute(text, cell_id="training")
    found = notebook.last()
    assert [(edit.cell_id, edit.old) for edit in found.fixes[0].edits] == [("training", text)], found.text
    notebook.apply(found)
    assert notebook.value("[model.output_shape[-1], history.epoch]") == [3, [0]]


def test_the_tried_cell_does_not_count_as_having_run(notebook, trial):
    notebook.run("runs = []", "model = build(2)")
    assert trial("runs.append(model.output_shape)").cause == "trial.passed"
    notebook.apply(notebook.diagnose("model.fit(x, y, verbose=0)"))
    assert notebook.value("runs") == []


def test_an_error_that_has_no_cause_still_gets_a_card(trial):
    found = trial("scores = {}\nscores['best']")
    assert (found.cause, found.headline, found.failed_at.line) == ("unknown", "`KeyError`: 'best'", 3)
    assert not found.fixes and "KeyError" in found.full_error


def test_a_label_that_the_steps_do_not_reach_is_found(notebook, trial):
    notebook.run("many, labels = np.zeros((200_000, 4)), np.arange(200_000) % 3\nlabels[-1] = 3\nmodel = build()")
    found = trial("model.fit(many, labels, batch_size=2, epochs=9, shuffle=False)")
    assert found.cause == "model.label-out-of-range" and found.error_type is None, found.text


def test_rows_that_the_pipeline_drops_are_no_fault(notebook, trial):
    notebook.run("x[::9] = np.nan\nrows = tf.data.Dataset.from_tensor_slices((x, y))")
    found = trial("build().fit(rows.filter(lambda row, _: tf.math.is_finite(row[0])).batch(32))")
    assert found.cause == "trial.passed", found.text


def test_a_damaged_file_that_the_steps_do_not_reach_is_found(notebook, trial, tmp_path):
    notebook.run("""
        for name in "ab":
            tf.io.write_file(f"{name}.png", tf.io.encode_png(np.zeros((1, 4, 1), "uint8")))
        def load(path):
            return tf.reshape(tf.cast(tf.io.decode_png(tf.io.read_file(path)), "float32"), [4]), 0
        paths = ["a.png"] * 50_000 + ["b.png"]
        data = tf.data.Dataset.from_tensor_slices(paths).map(load).batch(1)
    """)
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes()[:40])
    found = trial("build().fit(data, epochs=9)")
    assert found.cause == "data.bad-image" and "`b.png`" in found.headline and found.error_type is None, found.text


def test_the_failed_cell_is_tried_from_where_it_stopped(notebook, trial):
    notebook.run("runs, model = [], build(2)")
    failed = notebook.diagnose("runs.append(1)\nhistory = model.fit(x, y, epochs=3, verbose=0)")
    notebook.run("x.shape", "%gpudoctor trial")
    found = notebook.last()
    assert (found.cause, found.fixes[0].checked) == (failed.cause, "tried"), found.text
    assert notebook.value("[runs, model.output_shape[-1], 'history' in dir()]") == [[1], 2, False]
    notebook.apply(found)
    assert notebook.value("[runs, model.output_shape[-1], history.epoch]") == [[1], 3, [0, 1, 2]]


def test_a_run_that_would_outlast_kaggle_is_offered_a_backup(notebook, trial, request):
    notebook.run("import os; os.environ['KAGGLE_KERNEL_RUN_TYPE'] = 'Interactive'")
    request.addfinalizer(lambda: notebook.run("del os.environ['KAGGLE_KERNEL_RUN_TYPE']"))
    found = trial("build().fit(x, y, epochs=10**7, callbacks=[keras.callbacks.TerminateOnNaN()])")
    assert "Kaggle ends a session after 12" in found.text and found.text.startswith("▲"), found.text
    assert 'BackupAndRestore("/kaggle/working/backup")]' in found.fixes[0].edits[0].new


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%gpudoctor trial", "No cell is waiting"),
        ("%%gpudoctor trial\n# nothing", "Put the code"),
        ("%%gpudoctor trial\nx = (", "Line 2 is not valid Python"),
        ("%%gpudoctor trial\n%%bash\nls", "cannot run `%%bash`"),
        ("%%gpudoctor trial 5\nx = 1", "takes nothing more"),
    ],
)
def test_bad_input_gets_a_clear_error(notebook, cell, message):
    result = notebook.execute(cell)
    assert not result.ok and message in result.reply["evalue"]
