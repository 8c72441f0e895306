"""The Try button, and the fix of a cell that starts with `%%gpudoctor trial`."""

import pytest
from frontends import FRONTENDS

pytestmark = pytest.mark.browser

BUILD = """%load_ext gpudoctor
import numpy as np
from tensorflow import keras
ids, y = np.arange(64).reshape(16, 4), np.zeros(16)
model = keras.Sequential([keras.layers.Embedding(40, 2), keras.layers.Flatten(), keras.layers.Dense(1)])
model.compile("sgd", "mse")"""
TRAIN = "history = model.fit(ids, y, epochs=3, verbose=0)\nprint('trained for', len(history.epoch))"


def test_try_and_then_apply(open_notebook, expect):
    notebook = open_notebook(
        next(iter(FRONTENDS)), BUILD, TRAIN, "%%gpudoctor trial\nprint(model.predict(ids[0]).shape)"
    )
    notebook.run(0, 1)
    notebook.button(1, "Try").click()
    expect(notebook.output(1).locator(".gd-grade")).to_contain_text("tried")
    assert [notebook.source(0), notebook.source(1)] == [BUILD, TRAIN]

    notebook.button(1, "Apply and run").click()
    expect(notebook.output(1)).to_contain_text("trained for 3")
    assert "Embedding(40" not in notebook.source(0)

    notebook.run(2)
    notebook.button(2, "Apply and run").click()
    expect(notebook.output(2)).to_contain_text("(1, 1)")
    assert notebook.source(2).startswith("print(")
