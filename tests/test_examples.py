"""Run each example notebook as a reader would. A cell's tag says what should happen to it."""

import os
import time
from pathlib import Path

import nbformat
import pytest
from live import AS_IF_SERVED, WIDGET

from gpudoctor.cli import main
from gpudoctor.demo import copy_examples

EXAMPLES = sorted((Path(__file__).parents[1] / "example_notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path, start_kernel, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # else ipykernel leaves fd 2 alone, unlike in real use
    kernel = start_kernel()
    kernel.execute(AS_IF_SERVED, silent=True)
    for cell in (it for it in nbformat.read(path, 4).cells if it.cell_type == "code"):
        expected, _, cause = "".join(cell.metadata.get("tags", [])).partition(":")
        if expected == "dies":
            kernel.client.execute(cell.source)
            while kernel.manager.is_alive():
                time.sleep(0.1)
            time.sleep(0.5)  # Jupyter takes seconds to notice
            kernel.restart()
            kernel.execute(AS_IF_SERVED, silent=True)
            continue
        result = kernel.execute(cell.source)
        assert result.ok == (expected != "fails"), result.traceback
        assert not result.shown(WIDGET)  # saved now, it would reopen without its model
        if cause not in ("", "none"):
            found = kernel.last()
            assert found.cause == cause and found.headline in "".join(result.shown())
            if expected != "shows":
                kernel.apply(found)


def test_the_demo_never_overwrites_a_notebook(tmp_path):
    (tmp_path / EXAMPLES[0].name).write_text("mine")
    copy_examples(tmp_path)
    assert sorted(os.listdir(tmp_path)) == [it.name for it in EXAMPLES]
    assert (tmp_path / EXAMPLES[0].name).read_text() == "mine"


def test_the_demo_starts_jupyterlab(tmp_path, capfd):
    version = pytest.importorskip("jupyterlab").__version__
    assert main(["demo", "--folder", str(tmp_path), "--", "--version"]) == 0
    assert version in capfd.readouterr().out and (tmp_path / EXAMPLES[0].name).exists()
