"""Broken notebooks as test cases: diagnose, apply the first fix, check the result."""

import textwrap
from dataclasses import dataclass

import pytest

DATA = """
import pandas as pd
X = rng.random((20, 4)).astype("float32")
y = np.arange(20) % 3
hot = np.eye(3, dtype="float32")[y]
images = rng.random((20, 8, 8, 3)).astype("float32")
slices = tf.data.Dataset.from_tensor_slices

def stack(shape, *rest):
    return keras.Sequential([keras.Input(shape), *rest])
"""
REGRESSOR = 'model = stack((4,), layers.Dense(1))\nmodel.compile("sgd", "mse")\n'
FOLDERS = """
import os
for number in range(6):
    os.makedirs(f"pets/{'abc'[number % 3]}", exist_ok=True)
    tf.io.write_file(f"pets/{'abc'[number % 3]}/{number}.png", tf.io.encode_png(np.full((8, 8, 3), number, "uint8")))
"""


@dataclass
class Scenario:
    cells: str  # separated by lines of `--`; the last one fails
    says: str  # what the card must show, separated by `|`
    check: str | None  # an expression that holds after the first fix; None if no repair may be offered
    setup: str = ""
    keras: int | None = None  # the only major version of Keras to which this applies
    needs: str = "numpy"
    confidence: str = "confirmed"
    fails_under_xla: bool = True  # XLA leaves assertions out, and some code is wrong in no other way

    def play(self, notebook, cause):
        pytest.importorskip(self.needs)
        if self.keras and self.keras != notebook.value("3 if hasattr(keras, 'ops') else 2"):
            pytest.skip(f"this scenario is for Keras {self.keras}")
        diagnosis = notebook.diagnose(DATA + self.setup, *textwrap.dedent(self.cells).split("\n--\n"))
        assert diagnosis, "no diagnosis"
        card = f"{diagnosis.root_message}\n{diagnosis.text}"
        assert diagnosis.cause == cause, card
        if not notebook.uses_xla:  # whose errors have other words
            assert diagnosis.confidence == self.confidence, card
            assert all(words in diagnosis.text for words in self.says.split("|")), card
        notebook.apply(diagnosis)
        assert diagnosis.fixes[0].kind == ("repair" if self.check else "investigate"), card
        assert not self.check or notebook.value(f"bool({self.check})"), card


def each(scenarios):
    return pytest.mark.parametrize("scenario", scenarios.values(), ids=scenarios.keys())
