"""Apply and run, Restart and Run All, and Undo, on every front end."""

import pytest
from frontends import FRONTENDS

pytestmark = pytest.mark.browser

SETTINGS = "%load_ext gpudoctor\nROWS = 40\nCLASSES = 2"
BUILD = """import numpy as np
from tensorflow import keras
ids, y = np.arange(64).reshape(16, 4), np.arange(16) % 3
layers = [keras.layers.Embedding(ROWS, 2), keras.layers.Flatten(), keras.layers.Dense(CLASSES, "softmax")]
model = keras.Sequential(layers)
model.compile("sgd", "sparse_categorical_crossentropy")"""
# The check of the first fix cannot see through `np.add`, so the labels' fault gets a card of its own.
TRAIN = "history = model.fit(ids, np.add(y, 0), verbose=0)\nprint('trained with', ROWS, CLASSES)"


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_two_faults_far_above_are_repaired_for_good(frontend, open_notebook, expect):
    cells = [SETTINGS, BUILD, *[f"filler = {number}" for number in range(40)], TRAIN]
    notebook = open_notebook(frontend, *cells)
    notebook.page.set_viewport_size({"width": 1100, "height": 700})
    notebook.run_all()

    apply = notebook.page.get_by_role("button", name="Apply and run").first
    notebook.scroll_to(apply)
    apply.click()
    expect(notebook.page.locator(".gd-receipt [role=status]")).to_have_text("Edited cell [1]")
    expect(notebook.page.locator(".gd-head").first).to_contain_text("label")
    apply.click()
    expect(notebook.page.get_by_text("trained with 64 3")).to_be_visible()
    expect(notebook.page.locator(".gd-receipt [role=status]")).to_contain_text("Edited cell")

    saved = notebook.saved()
    assert [cell.source for cell in saved[1:]] == cells[1:]
    assert "ROWS = 64" in saved[0].source and "CLASSES = 3" in saved[0].source

    notebook.restart_and_run_all()
    expect(notebook.page.locator(".gd")).to_have_count(0)
    notebook.scroll_to(notebook.page.get_by_text("trained with 64 3"))
    assert [cell.execution_count for cell in notebook.saved()] == list(range(1, len(cells) + 1))


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_undo_and_refusals(frontend, open_notebook, expect):
    cells = [SETTINGS.replace("= 2", "= 3"), BUILD, TRAIN, "print('now', ROWS, model.layers[0].input_dim)"]
    notebook = open_notebook(frontend, *cells, "%gpudoctor undo")
    notebook.run(0, 1, 2)
    apply, status = notebook.button(2, "Apply and run"), notebook.output(2).locator(".gd-receipt [role=status]")

    notebook.type_at_the_end(0, "0")
    apply.click()
    expect(notebook.output(2)).to_contain_text("Cell [1] is no longer what last ran, so no cell was changed.")
    notebook.type_at_the_end(0, "Backspace")

    apply.dblclick()
    expect(notebook.output(2)).to_contain_text("trained with 64 3")
    expect(status).to_have_text("Edited cell [1]")
    assert "ROWS = 64" in notebook.source(0)
    assert notebook.source(2) == TRAIN

    notebook.button(2, "Undo").click()
    expect(status).to_have_text("Restored cell [1]")
    notebook.run(3)
    expect(notebook.output(3)).to_contain_text("now 40 40")
    assert [notebook.source(index) for index in range(4)] == cells

    apply.click()  # Undo has brought the card back
    expect(notebook.output(2)).to_contain_text("trained with 64 3")
    notebook.run(4)
    expect(notebook.output(4).locator(".gd-receipt [role=status]")).to_have_text("Restored cell [1]")
    assert [notebook.source(index) for index in range(4)] == cells

    notebook.restart()
    notebook.button(4, "Apply and run").click()
    expect(notebook.output(4)).to_contain_text("another kernel")
    assert [cell.source for cell in notebook.saved()] == [*cells, "%gpudoctor undo"]


def test_an_inserted_fix_offers_to_edit_the_cells_once_it_has_run(open_notebook, expect):
    notebook = open_notebook("lab", SETTINGS.replace("= 2", "= 3"), BUILD, TRAIN)
    notebook.run(0, 1, 2)
    notebook.button(2, "Insert cell").click()
    expect(notebook.cells.nth(3)).to_contain_text("%%gpudoctor apply")
    notebook.run(3)
    expect(notebook.output(3)).to_contain_text("trained with 64 3")
    assert "ROWS = 40" in notebook.source(0)
    notebook.button(3, "Edit the cells").click()
    expect(notebook.cells.first).to_contain_text("ROWS = 64")
