import pytest

pytestmark = pytest.mark.browser

WATCH = "%load_ext gpudoctor\n%gpudoctor watch"
BUSY = "import os\nwhile not os.path.exists({!r}): sum(range(10_000))"
PANEL = """from records import MACHINE
from gpudoctor.notebook.display import Display
cards = Display(get_ipython())
cards.show_panel(lambda: MACHINE, lambda: "Freed 3.0 GiB.")"""
LINE_LENGTH = "document.querySelector('.gd-watch polyline')?.points.length"


@pytest.mark.parametrize("frontend", ["lab", "lab-3.6"])
def test_watch_moves_while_a_cell_runs_and_the_panel_frees(frontend, open_notebook, expect, tmp_path):
    notebook = open_notebook(frontend, WATCH, BUSY.format(str(tmp_path / "done")), PANEL, "cards.settle()")
    notebook.run(0)
    expect(notebook.button(0, "Stop")).to_be_visible()

    notebook.start(1)
    expect(notebook.output(0).get_by_role("img", name="over time")).to_contain_text("[2]")
    notebook.page.wait_for_function(f"{LINE_LENGTH} >= {notebook.page.evaluate(LINE_LENGTH) + 2}")
    expect(notebook.prompt(1)).to_contain_text("*")
    (tmp_path / "done").touch()
    notebook.wait_until_run(1)

    notebook.button(0, "Stop").click()
    expect(notebook.output(0).locator(".gd-badge")).to_have_text("stopped")
    expect(notebook.output(0).locator(".jupyter-widgets")).to_have_count(0)

    notebook.run(2)
    notebook.button(2, "Free memory").click()
    expect(notebook.output(2)).to_contain_text("Freed 3.0 GiB.")
    notebook.run(3)
    expect(notebook.output(2).locator(".jupyter-widgets")).to_have_count(0)
    expect(notebook.output(2)).to_contain_text("Freed 3.0 GiB.")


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
