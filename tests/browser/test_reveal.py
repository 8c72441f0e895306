"""The card is seen when its cell ends, and the page moves only for a user who is following that cell."""

import pytest
from frontends import FRONTENDS
from kernels import LIMITED_MEMORY

pytestmark = pytest.mark.browser

SET_UP = """%load_ext gpudoctor
import os, sys, time
failures = []
UnknownError = type("UnknownError", (Exception,), {"__module__": "tensorflow.python.framework.errors_impl"})
def fail(gate):
    while not os.path.exists(gate):
        time.sleep(0.02)
    for epoch in range(0 if failures else 30):  # JupyterLab draws a cell's first 50 outputs
        print("Epoch", epoch, flush=True)
        print("A warning", file=sys.stderr, flush=True)
    print("\\n".join(f"bfc_allocator.cc:1040] Chunk {number}" for number in range(400)), file=sys.stderr)
    failures.append(gate)
    raise UnknownError("Failed to get convolution algorithm. This is probably because cuDNN failed to initialize")"""
FILLER = [f"filler = {number}" for number in range(18)]
WINDOW = {"width": 1100, "height": 700}
TOO_BIG = """import tensorflow as tf
kept = [tf.fill((number, 256), 1.0) for number in range(1, 200)]
tf.ones((300, 1024, 1024))"""


def headline(notebook):
    return notebook.page.locator(".gd-card .gd-head")


def wait_for_frames(page):
    """Long enough for a script that was going to scroll to have done so."""
    page.evaluate("async () => { for (let frame = 0; frame < 20; frame++) await new Promise(requestAnimationFrame) }")


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_the_headline_is_seen_and_only_a_following_user_is_moved(frontend, open_notebook, expect, tmp_path):
    gate = tmp_path / "gate"
    notebook = open_notebook(frontend, SET_UP, *FILLER, f"fail({str(gate)!r})", *FILLER, "last = 1")
    page, notice = notebook.page, notebook.page.locator(".gd-notice")
    first, last = (notebook.cells.filter(has_text=text) for text in ("%load_ext", "last = 1"))
    page.set_viewport_size(WINDOW)

    notebook.run_all()
    if frontend == "lab-3.6":  # its Run All does not go to the end, so the page looks as if the user had put it there
        gate.touch()
        notice.get_by_role("button", name="Show the card").click()
    else:
        expect(last).to_be_in_viewport()
        gate.touch()
    expect(headline(notebook)).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_text("Chunk 0").first).to_contain_text("Chunk 399")

    gate.unlink()
    headline(notebook).click()
    page.keyboard.press("Control+Enter")
    expect(headline(notebook)).to_have_count(0)
    notebook.scroll_to_the_top()
    gate.touch()
    expect(notice).to_contain_text("cuDNN")
    wait_for_frames(page)
    expect(first).to_be_in_viewport()
    notice.get_by_role("button", name="Show the card").click()
    expect(headline(notebook)).to_be_in_viewport(ratio=0.99)
    expect(notice).to_have_count(0)

    saved = str(notebook.saved())
    assert "gd-card" in saved and "gpudoctorReveal" not in saved


def test_a_real_allocator_dump_is_passed_and_a_reopened_card_stays_put(open_notebook, expect):
    settings = [f"%env {name}={value}" for name, value in LIMITED_MEMORY.items()]
    notebook = open_notebook(
        "lab", "\n".join([*settings, "%env CUDA_VISIBLE_DEVICES=-1", "%load_ext gpudoctor"]), TOO_BIG
    )
    notebook.page.set_viewport_size(WINDOW)
    notebook.run(0)
    notebook.select(1)
    notebook.page.keyboard.press("Shift+Enter")
    notebook.wait_until_run(1)
    expect(headline(notebook)).to_be_in_viewport(ratio=0.99)
    expect(notebook.output(1)).to_contain_text("Sum Total of in-use chunks")
    assert headline(notebook).bounding_box()["y"] - notebook.prompt(1).bounding_box()["y"] > 3 * WINDOW["height"]

    notebook.saved()
    notebook.reopen()
    expect(headline(notebook)).to_be_attached()
    wait_for_frames(notebook.page)
    expect(notebook.prompt(0)).to_be_in_viewport()
    expect(notebook.page.locator(".gd-notice")).to_have_count(0)
