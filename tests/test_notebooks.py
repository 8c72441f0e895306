"""The notebooks in benchmarks/notebooks. Their format is in its README."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "benchmarks/notebooks").glob("*/*.py"))
# Their first fix is a guess, needs a restart, refuses, or does not exist. Every other one must be repaired.
NOT_REPAIRED = {
    "data.bad-image--photo-copied-again-before-the-click",
    "data.exhausted--rows-counted-but-batches-skipped",
    "data.exhausted--take-and-skip-count-rows-after-batching",
    "data.feature-spec--second-export-renamed-the-target",
    "data.file-not-found--ensemble-counts-its-folds-from-one",
    "data.length-mismatch--store-listed-twice-in-the-lookup",
    "data.length-mismatch--trust-weights-cover-the-unsplit-table",
    "data.not-numeric--one-encoder-reused-for-every-column",
    "data.python-callback--mri-slices-generator-assumes-full-batch",
    "data.uneven-batch--model-learnt-on-left-padding",
    "model.input-shape--new-recordings-stored-axis-first",
    "model.input-shape--pillow-takes-the-width-first",
    "model.label-out-of-range--constructor-warms-up-the-trunk",
    "model.loss-mismatch--names-point-at-the-holdout-by-the-click",
    "model.metric-range--click-auc-on-logits",
    "model.nan--loaded-model-spoilt-by-this-weeks-rows",
    "model.nan--second-phase-diverges-beside-the-good-weights",
    "model.nan--spend-per-visit-with-no-visits",
    "model.nan--second-month-shares-the-best-checkpoint",
    "model.index-out-of-range--forecast-uses-raw-shop-numbers",
    "model.index-out-of-range--word-vectors-start-at-row-one",
}
# Their first fix raises, as it stops at a further fault.
FAILS = {"data.python-callback--two-input-sequence-returns-list"}


def read(path):
    head, *pieces = re.split(r"(?m)^# %% ?(\w*)\n", path.read_text(encoding="utf-8"))
    parts = {"": []}
    for name, code in zip(pieces[::2], pieces[1::2], strict=True):
        parts.setdefault(name, []).append(code)
    return dict(re.findall(r"# (\w+): (.*)", head)), parts


@pytest.mark.kernel
@pytest.mark.notebook_sets
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_card_is_right_and_its_first_fix_does_no_harm(path, request):
    pytest.importorskip("sklearn")
    if version("keras") < "3":
        pytest.skip("these notebooks are for Keras 3")
    settings, parts = read(path)
    if "env" in settings:
        kernel = request.getfixturevalue("start_kernel")(**dict(re.findall(r"(\w+)=(\w+)", settings["env"])))
        kernel.run("%load_ext gpudoctor")
    else:
        kernel = request.getfixturevalue("notebook")
    *earlier, last = parts[""]
    kernel.run(*earlier)
    assert kernel.execute(last).ok == ("silent" in settings)
    found = kernel.last()
    if settings["cause"] == "none":
        assert found is None, found.text
        return
    assert found.cause in re.findall(r"[\w.-]+", settings["cause"])

    for cell in parts.get("meanwhile", ()):
        kernel.run(cell)
    runnable = [fix for fix in found.fixes[:1] if fix.kind == "repair" and fix.code and fix.grade != "guess"]
    results = [kernel.execute(fix.code) for fix in runnable for _ in range(1 + ("twice" in settings))]

    if path.stem in FAILS:
        assert not results[0].ok
        return
    is_repaired = bool(results) and all(result.ok for result in results)
    assert all(result.ok or result.reply["ename"] == "UsageError" for result in results), results[0].traceback
    for cell in [*parts.get("intact", ()), *parts.get("check", ()) * is_repaired]:
        kernel.run(cell)
    assert is_repaired or "check" not in parts or path.stem in NOT_REPAIRED, found.text
