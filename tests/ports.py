"""Notebooks written for Keras 2 as test cases: one fix must take them to the end, with their meaning kept."""

import textwrap
from dataclasses import dataclass

import pytest

DATA = """
import glob, os
import pandas as pd
rng = np.random.default_rng(0)
X = rng.normal(size=(48, 4)).astype("float32")
y, y3 = (X[:, 0] > 0).astype(int), np.arange(48) % 3
imgs, seqs = rng.random((48, 8, 8, 3)).astype("float32"), rng.integers(1, 20, (48, 6))

def folds(count):
    rows = np.arange(48)
    return [(rows[rows % count != fold], rows[rows % count == fold]) for fold in range(count)]
"""


@dataclass
class Port:
    cells: str  # separated by lines of `--`; the last one fails
    check: str  # statements that pass after the first fix
    cause: str = "api.keras3"  # or several, where releases word the error differently
    keras: int | None = 3  # the only major version of Keras on which it fails

    def play(self, notebook):
        diagnosis = diagnose(notebook, self.cells, self.keras)
        assert diagnosis.cause in self.cause.split(), diagnosis.text
        assert diagnosis.fixes and diagnosis.fixes[0].grade != "guess", diagnosis.text
        notebook.apply(diagnosis)
        notebook.run(textwrap.dedent(self.check))


def diagnose(notebook, cells, keras=3):
    if keras and keras != notebook.value("3 if hasattr(keras, 'ops') else 2"):
        pytest.skip(f"this notebook fails on Keras {keras}")
    if "sklearn" in cells:
        pytest.importorskip("sklearn")
    return notebook.diagnose(DATA, *textwrap.dedent(cells).strip().split("\n--\n"))
