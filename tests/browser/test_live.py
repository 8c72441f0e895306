import re

import pytest

pytestmark = pytest.mark.browser

WATCH = "%load_ext gpudoctor\n%gpudoctor watch"
BUSY = "import os, time\nwhile not os.path.exists({!r}): time.sleep(0.02)"
PANEL = """from records import MACHINE
from gpudoctor.notebook.display import Display
cards = Display(get_ipython())
cards.show_panel(lambda: MACHINE, lambda: "Freed 3.0 GiB.")"""
ON_KAGGLE = "%env KAGGLE_KERNEL_RUN_TYPE=Interactive"
LINE_LENGTH = "document.querySelector('.gd-watch polyline')?.points.length"
UNTRUE = re.compile(r"\blive\b|widget|model not found|error", re.IGNORECASE)


def expect_only_dated_readings(notebook, expect, *indices):
    for index in indices:
        expect(notebook.output(index)).to_contain_text(re.compile(r"as of \d{4}-\d\d-\d\d \d\d:\d\d:\d\d"))
        assert not UNTRUE.search(notebook.output(index).inner_text())


@pytest.mark.parametrize("frontend", ["lab", "lab-3.6", "classic"])
def test_watch_moves_while_a_cell_runs_and_the_panel_frees(frontend, open_notebook, expect, tmp_path):
    notebook = open_notebook(frontend, WATCH, BUSY.format(str(tmp_path / "done")), PANEL, "cards.settle()")
    notebook.run(0)
    notebook.start(1)
    expect(notebook.output(0).get_by_role("img", name="over time")).to_contain_text("[2]")
    notebook.page.wait_for_function(f"{LINE_LENGTH} > {notebook.page.evaluate(LINE_LENGTH)}")
    expect(notebook.prompt(1)).to_contain_text("*")

    notebook.button(0, "Stop").click()
    expect(notebook.output(0)).to_contain_text("Waiting for the kernel")
    (tmp_path / "done").touch()
    expect(notebook.output(0).locator(".gd-badge")).to_contain_text("stopped")
    expect(notebook.output(0).get_by_role("button", name="Stop")).to_have_count(0)

    notebook.run(2)
    notebook.button(2, "Free memory").click()
    expect(notebook.output(2)).to_contain_text("Freed 3.0 GiB.")
    assert "widget-view" not in str(notebook.saved())
    notebook.run(3)
    expect(notebook.button(2, "Free memory")).to_have_count(0)
    expect(notebook.output(2)).to_contain_text("Freed 3.0 GiB.")
    expect(notebook.prompt(3)).to_contain_text("[4]")  # a button runs no cell


def test_readings_stay_true_after_a_restart_and_in_a_reopened_notebook(open_notebook, expect):
    """Kaggle cannot run here. The last cell is its kernel side, with JupyterLab drawing the widget."""
    notebook = open_notebook("lab", WATCH, PANEL, f"{ON_KAGGLE}\n{PANEL}")
    notebook.run(0, 1, 2)
    notebook.button(2, "Free memory").click()
    expect(notebook.output(2)).to_contain_text("Freed 3.0 GiB.")
    assert ["widget-view" in str(cell) for cell in notebook.saved()] == [False, False, True]

    notebook.restart()
    notebook.button(0, "Stop").click()
    expect(notebook.output(0)).to_contain_text("This output has ended.")
    expect_only_dated_readings(notebook, expect, 0, 1, 2)

    notebook.reopen()
    notebook.button(1, "Free memory").click()
    expect(notebook.output(1)).to_contain_text("cannot be reached")
    expect(notebook.output(2).get_by_text("model not found")).to_be_attached()  # but not shown
    expect_only_dated_readings(notebook, expect, 0, 1, 2)

    notebook.reopen(trusted=False)
    expect_only_dated_readings(notebook, expect, 0, 1, 2)
    expect(notebook.cells.locator("style, .gd button:visible")).to_have_count(0)


def test_a_widget_runs_the_fix_where_no_cell_can_be_inserted(open_notebook, expect):
    """Colab cannot run here. This is its kernel side, with JupyterLab drawing the widgets."""
    show = """from records import *
from gpudoctor.notebook import display, hosts
display.detect_host = lambda shell: hosts.COLAB
cards = display.Display(get_ipython())
get_ipython().events.register("pre_run_cell", lambda info: cards.settle())
card = cards.show(replace(SILENT, fixes=(Fix("Answer", "answer = 6 * 7\\nprint('it is', answer)"),)))"""
    notebook = open_notebook("lab", show, "answer + 1")
    notebook.run(0)
    notebook.button(0, "Run fix 1").click()
    expect(notebook.output(0)).to_contain_text("it is 42")
    expect(notebook.output(0)).to_contain_text("Fix 1 ran.")
    assert notebook.output(0).locator("[data-action=run], [data-action=apply]").count() == 0

    notebook.run(1)
    expect(notebook.output(1)).to_contain_text("43")
    expect(notebook.output(0).locator(".jupyter-widgets")).to_have_count(0)
    expect(notebook.output(0)).to_contain_text("it is 42")
