"""Which cell is timed, what a card without a fix says, and the line that points to it."""

import pytest

# A minute of training on an idle GPU: the clock and the GPU's readings are stood in for.
IDLE_GPU = """
doctor = __import__("gpudoctor.notebook.doctor", fromlist=["GPUDoctor"]).GPUDoctor.active
doctor._recorder.gpu_utilisation = lambda: {}
model = build()
def train(seconds):
    doctor._began -= seconds
    model.train_on_batch(x, y)
"""
POINTER = "`%gpudoctor speed` finds out why"


def test_the_pointer_is_shown_once_and_the_card_has_the_utilisation(speed, notebook):
    notebook.run(IDLE_GPU.format(7.0))
    assert POINTER not in notebook.run("train(20)").stream()
    assert POINTER not in notebook.run("doctor._began -= 90").stream()
    assert "The GPU was only 7% busy" in notebook.run("train(90)").stream()
    assert POINTER not in notebook.run("train(91)").stream()
    assert "It was 7% busy" in speed("nothing").text


@pytest.mark.parametrize(("busy", "is_shown"), [(7.0, True), (85.0, False), (None, False)])
def test_the_pointer_after_an_interrupt(speed, notebook, busy, is_shown):
    notebook.run(IDLE_GPU.format(busy))
    assert (POINTER in notebook.execute("train(20)\nraise KeyboardInterrupt").stream()) == is_shown


def test_an_interrupted_cell_is_found_behind_later_ones_and_nothing_changes(speed, notebook):
    notebook.run("model, stop = build(), [9]")
    loop = """
        for step in range(12):
            model.fit(x[:4], y[:4], verbose=0)
            if step == 1 and stop:
                raise KeyboardInterrupt
    """
    number = notebook.execute(loop).reply["execution_count"]
    notebook.run("stop.clear()", "print(len(x))")
    weights = notebook.value("model.get_weights()")
    card = speed("Use `train_on_batch`")
    assert card.headline.startswith(f"Cell [{number}]") and "from where it was interrupted" in card.text
    assert notebook.value("[model.get_weights(), step]") == [weights, 1]
    notebook.apply(card)
    assert notebook.value("int(model.optimizer.iterations.numpy())") == 14


def test_a_cell_that_a_trial_cannot_run_says_why(speed):
    card = speed("", "import os\nmodel = build()", "os.system('true')\nmodel.predict(x, verbose=0)")
    assert card.cause == "trial.unfinished" and "it would run a command" in card.text


@pytest.mark.parametrize(
    ("line", "said"), [("", "no cell has run a model"), ("fast", "only the number"), ("99999", "has not run")]
)
def test_bad_requests(notebook, line, said):
    assert said in notebook.execute(f"%gpudoctor speed {line}").stream("stderr")
