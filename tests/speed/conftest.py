import pytest

# No test may depend on a time. So only the wanted candidate is tried, briefly, and any gain will do.
WHATEVER_IT_GAINS = """
from unittest import mock
import contextlib, sys
from gpudoctor.speed import candidates, card, search
from gpudoctor.speed.meter import ledger, pipelines
def wanted(profile):
    return [each for each in candidates.candidates_for(profile) if each.title.startswith(title)][:tries]
sys.speed_patches = contextlib.ExitStack()
for owner, values in [
    (search, dict(LEAST_GAIN=0, candidates_for=wanted, _SECONDS=1e6)),
    (search.Search, dict(_take_turns=lambda self: None)),
    (card, dict(_DECISIVE_GAIN=0)),
    (candidates, dict(_LEAST_SHARE=0)),
    (candidates.settings, dict(SHORT_STEP=1e6)),
    (candidates.pipelines, dict(_CHEAP=1e6)),
    (ledger, dict(_SLICE=0.01, _LIMIT=1e6)),
    (pipelines, dict(_STAGE_SECONDS=0.02)),
]:
    sys.speed_patches.enter_context(mock.patch.multiple(owner, **values))
"""
SETUP = """
x = rng.normal(size=(64, 4)).astype("float32")
y = x.sum(1, keepdims=True)
def build():
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    return model
"""


@pytest.fixture
def speed(notebook):
    """Runs cells in a kernel that has `x`, `y` and `build`, and gives the card with the fix of this title, if any."""

    def speed(title, *cells, tries=1, line=""):
        if cells:
            notebook.run(*cells)
        patch = f"exec({WHATEVER_IT_GAINS!r}, dict(title={title!r}, tries={tries}))"
        assert notebook.execute(patch, silent=True).ok
        try:
            notebook.run(f"%gpudoctor speed {line}")
        finally:
            notebook.execute("__import__('sys').speed_patches.close()", silent=True)
        return notebook.last()

    notebook.run(SETUP)
    return speed
