"""The card's buttons, on every front end. One notebook each, as opening it is slow."""

import re

import pytest
from frontends import FRONTENDS
from records import MARKUP, with_text_everywhere

pytestmark = pytest.mark.browser

HOSTILE = """from records import *
from gpudoctor.notebook.display import Display
card = Display(get_ipython()).show(with_text_everywhere(MARKUP))"""


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_buttons_and_keys_carry_hostile_text_as_text(frontend, open_notebook, expect):
    code = with_text_everywhere(MARKUP).fixes[0].code
    notebook = open_notebook(frontend, "first = 1", HOSTILE, "last = 1")
    page, card = notebook.page, notebook.output(1).locator(".gd")
    notebook.run(1)
    expect(card.locator(".gd-head + .gd-why")).to_have_text(MARKUP)

    notebook.button(1, "Copy").click()
    expect(card.get_by_role("status")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == code

    notebook.select(2)
    notebook.button(1, "Insert cell").dispatch_event("click")  # as in Safari, where a click does not move the focus
    expect(card.get_by_role("status")).to_have_text("Inserted below")
    expect(notebook.cells.nth(2)).to_contain_text("print(len(name))")
    assert notebook.source(2) == code
    expect(notebook.prompt(2)).to_contain_text("[ ]")

    card.locator(".gd-code").focus()
    page.keyboard.press("Tab")
    expect(notebook.button(1, "Insert and run")).to_be_focused()
    page.keyboard.press("Enter")
    expect(notebook.output(2)).to_contain_text(str(len(MARKUP)))
    assert [notebook.source(index) for index in range(5)] == ["first = 1", HOSTILE, code, code, "last = 1"]

    card.locator("summary", has_text="Native log").press("Space")
    expect(card.locator(".gd-raw[open] pre")).to_have_text(MARKUP)
    assert card.locator("img, script, mjx-container, .MathJax").count() == 0
    assert page.evaluate("window.hacked") is None


@pytest.mark.parametrize("frontend", ["lab", "lab-4.4"])
def test_inserting_works_when_the_new_cell_is_out_of_sight(frontend, open_notebook, expect, tmp_path):
    """These front ends draw only the cells near the window."""
    show = f"""from records import *
from gpudoctor.notebook.display import Display
fix = Fix("Touch", "open({(tmp_path / "ran").as_posix()!r}, 'w').close()")
card = Display(get_ipython()).show(replace(DIAGNOSIS, fixes=(fix,))); print("line\\n" * 90)"""
    notebook = open_notebook(frontend, show, *["pass"] * 40)
    notebook.page.set_viewport_size({"width": 1000, "height": 500})
    notebook.run(0)
    notebook.button(0, "Insert and run").click()
    expect(notebook.cells.filter(has_text=re.compile(r"\[2\]:\s*open\("))).to_have_count(1)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_a_fix_that_needs_a_restart_only_edits_and_show_finds_the_cell(frontend, open_notebook, expect):
    old, new = f"text = {MARKUP!r}  # 大小\nsize = 3", f"text = {MARKUP!r}  # 大小\nsize = 9"
    show = f"""from records import *
from gpudoctor.notebook.display import Display
fix = Fix("Grow", "", edits=(Edit({old!r}, {new!r}, 1),))
card = Display(get_ipython()).show(replace(DIAGNOSIS, fixes=(fix,)))"""
    notebook = open_notebook(frontend, show, *["pass"] * 40, old)
    page = notebook.page
    page.set_viewport_size({"width": 1100, "height": 900})
    notebook.run(0)

    notebook.button(0, "Apply").click()
    expect(notebook.output(0)).to_contain_text("Edited. Now use Restart and Run All.")
    assert notebook.saved()[-1].source == new
    notebook.button(0, "Undo").click()
    expect(notebook.output(0)).to_contain_text("Restored")
    assert notebook.saved()[-1].source == old

    notebook.output(0).locator(".gd-edit").get_by_role("button", name="Show").click()
    expect(page.locator(".cm-line, .CodeMirror-line").filter(has_text=re.compile("^size = 3"))).to_be_in_viewport()
    assert page.evaluate("window.hacked") is None
