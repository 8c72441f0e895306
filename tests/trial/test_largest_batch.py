import random

from gpudoctor.core.diagnosis import Diagnosis, Fix, Location
from gpudoctor.repair.recipe import BatchChoices
from gpudoctor.trial.attempt import Outcome
from gpudoctor.trial.clock import Cost
from gpudoctor.trial.forecast import Forecast
from gpudoctor.trial.largest_batch import BatchSearch

SIZES = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192]
FAULT = Diagnosis("memory.gpu-oom", "", "likely", failed_at=Location(1, source="model.fit(x)"))
OOM = "OOM when allocating tensor with shape[7] and type float on /device:GPU:0 by allocator GPU_0_bfc"


def search(run, limit=None):
    choices = BatchChoices(32, {size: Fix(str(size), "") for size in SIZES}, limit)
    fault, fix, outcome = BatchSearch(FAULT, choices, lambda fix: run(int(fix.title))).largest()
    return int(fix.title), outcome, " ".join(evidence.text for evidence in fault.evidence)


def fitting(most):
    return lambda size: Outcome(forecast=Forecast(Cost(), False, size)) if size <= most else Outcome(FAULT)


def test_it_finds_the_largest_wherever_that_lies():
    for most in random.Random(0).sample(range(4, 256), 60):
        size, outcome, said = search(fitting(most))
        assert size == max(each for each in SIZES if each <= most) and outcome.forecast and "is the largest" in said


def test_a_size_that_only_just_fits_is_not_offered():
    size, _, said = search(fitting(65), limit=65)
    assert size == 48 and "64 leaves too little to spare" in said


def test_it_claims_no_more_than_it_saw():
    assert search(fitting(0))[1].fault is FAULT
    size, _, said = search(lambda size: fitting(32)(size) if size == 32 else Outcome(stopped="its time ran out"))
    assert size == 32 and "is the largest" not in said


def test_a_trial_measures_and_its_fix_uses_that_batch(notebook):
    """A real allocator waits ten seconds at each failure, so here the loop itself says what does not fit."""
    found = notebook.diagnose(
        f"x, BATCH = np.zeros((256, 4), 'float32'), 128\nfull = tf.errors.ResourceExhaustedError(None, None, {OOM!r})",
        "model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])",
        "def embed(part):\n    if len(part) > 50:\n        raise full.with_traceback(None)\n    return model(part)",
        "parts = [embed(x[at : at + BATCH]) for at in range(0, 256, BATCH)]",
    )
    assert found.fixes[0].title == "Use batches of 32"
    notebook.run("%gpudoctor trial")
    tried = notebook.last()
    assert "Measured: 32 fits, 48 fits and 64 runs out of memory" in " ".join(each.text for each in tried.evidence)
    assert (tried.fixes[0].title, tried.fixes[0].checked, notebook.value("BATCH")) == (
        "Use batches of 48",
        "tried",
        128,
    )
    notebook.apply(tried)
    assert notebook.value("[len(part) for part in parts]") == [48] * 5 + [16]
