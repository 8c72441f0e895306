"""A card that outlives its kernel."""

import pytest
from records import DIAGNOSIS, FIX

from gpudoctor.view.card import card_html

pytestmark = pytest.mark.browser
TRUSTED = "from gpudoctor.notebook.display import Display; Display(get_ipython()).show_report('text')"


@pytest.fixture
def saved_cell(browser):
    from nbformat import v4

    data = {"text/plain": str(DIAGNOSIS), "text/html": card_html(DIAGNOSIS, insert=True)}
    return v4.new_code_cell("train()", outputs=[v4.new_output("display_data", data)])


@pytest.mark.parametrize("frontend", ["lab", "lab-3.6"])
def test_an_untrusted_notebook_shows_the_card_without_buttons(frontend, open_notebook, saved_cell, expect):
    notebook = open_notebook(frontend, saved_cell, TRUSTED)
    output = notebook.output(0)
    expect(output.locator("strong")).to_contain_text("Embedding words has 500 rows")
    assert output.locator("style").count() == 0
    assert FIX.edits[0].new in output.inner_text()
    assert "gd-" not in output.inner_text()
    expect(output.locator("button:visible")).to_have_count(0)

    notebook.run(1)  # its style sheet applies to the whole page
    expect(notebook.button(1, "Copy")).to_be_visible()
    expect(output.locator("button:visible")).to_have_count(0)


def test_an_exported_page_offers_only_copy_and_fits_a_phone(context, saved_cell, expect, tmp_path):
    from nbconvert import HTMLExporter
    from nbformat import v4

    exported, _ = HTMLExporter().from_notebook_node(v4.new_notebook(cells=[saved_cell]))
    (tmp_path / "page.html").write_text(exported, encoding="utf-8")
    page = context.new_page()
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto((tmp_path / "page.html").as_uri())

    expect(page.get_by_role("button")).to_have_text(["Copy the corrected cell", "Copy"])
    page.evaluate("navigator.clipboard.writeText = undefined")  # as over plain http
    page.get_by_role("button").last.click()
    expect(page.get_by_text("Copied")).to_be_visible()
    card = page.locator(".gd")
    assert 300 < card.evaluate("card => card.getBoundingClientRect().right") <= 380
    assert card.evaluate("card => card.scrollWidth <= card.clientWidth")


@pytest.mark.parametrize("has_add_cell", [True, False])
def test_on_colab_insert_is_offered_only_if_its_call_exists(has_add_cell, context, expect):
    """Colab cannot run here. This is the card alone in a page, as it is in the frame of an output there."""
    page = context.new_page()
    colab = "<script>google = {colab: {notebook: {addCell: async (...given) => { window.added = given; }}}}</script>"
    page.set_content(colab * has_add_cell + card_html(DIAGNOSIS, insert=False))
    labels = ["Copy the corrected cell", *["Insert cell"] * has_add_cell, "Copy"]
    expect(page.get_by_role("button")).to_have_text(labels)
    if has_add_cell:
        page.get_by_role("button", name="Insert cell").click()
        expect(page.get_by_text("Inserted below")).to_be_visible()
        assert page.evaluate("window.added") == [FIX.code, "code"]
