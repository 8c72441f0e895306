import json
import signal
import subprocess
import sys
import time
from functools import partial

import pytest
from kernels import IMPORTS
from nbformat import read, write
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from gpudoctor.cli import main

MODEL = """
model = keras.Sequential([keras.Input((WIDTH,)), layers.Dense(3, activation="softmax")])
model.compile("sgd", "categorical_crossentropy")
"""


@pytest.fixture
def fix(tmp_path, capsys):
    """Gives the exit status, what was printed, and the notebook that was written."""

    def run(*cells, options=()):
        cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
        metadata = {"kernelspec": {"name": "elsewhere", "display_name": "Python", "language": "python"}, "mine": 1}
        write(new_notebook(cells=cells, metadata=metadata), tmp_path / "in.ipynb")
        given = (tmp_path / "in.ipynb").read_bytes()
        status = main(["fix", str(tmp_path / "in.ipynb"), "--output", str(tmp_path / "out.ipynb"), *options])
        assert (tmp_path / "in.ipynb").read_bytes() == given
        return status, capsys.readouterr().out, read(tmp_path / "out.ipynb", 4)

    return run


@pytest.mark.kernel
def test_it_repairs_faults_in_several_cells_and_keeps_the_rest(fix, tmp_path):
    title, setting = new_markdown_cell("# Größe"), new_code_cell("WIDTH = 5", metadata={"tags": ["mine"]})
    setting.outputs = [new_output("stream", text="stale")]
    status, printed, fixed = fix(
        title,
        IMPORTS + 'X, y = rng.random((20, 4)), np.arange(20) % 3\nprint("once", file=open("log.txt", "a"), flush=True)',
        setting,
        MODEL,
        "history = model.fit(X, y, verbose=0)",
        'print(model.predict(X[0], verbose=0).shape, file=open("shape.txt", "w"), flush=True)',
    )
    assert status == 0, printed
    assert (fixed.cells[0], fixed.metadata.mine) == (title, 1)
    assert fixed.cells[2] == {**setting, "source": fixed.cells[2].source, "outputs": []}
    assert "5" not in fixed.cells[2].source and "sparse_categorical" in fixed.cells[3].source
    assert "-WIDTH = 5" in printed and "Ran to the end with" in printed
    assert [(tmp_path / name).read_text() for name in ("log.txt", "shape.txt")] == ["once\n", "(1, 3)\n"]


@pytest.mark.kernel
def test_when_it_is_stuck_it_writes_what_it_has_and_gives_the_card(fix, tmp_path):
    cells = IMPORTS + "tf.keras.layers.Dense(unit=2)", "tf.linalg.cholesky(tf.ones(3))", "open('never', 'w')"
    status, printed, fixed = fix(*cells, options=["--json"])
    result = json.loads(printed)
    assert (status, result["stuck"]["cell"], len(result["fixes"])) == (1, 2, 1)
    assert "✖" in result["stuck"]["card"]
    assert result["edits"][0]["new"] == fixed.cells[0].source == cells[0].replace("unit=", "units=")
    assert not (tmp_path / "never").exists()


@pytest.mark.parametrize(("cell", "said"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "kernel died")])
def test_other_failures_stop_it(fix, cell, said):
    expected = new_code_cell("1 / 0", metadata={"tags": ["raises-exception"]})
    status, printed, fixed = fix(expected, cell)
    assert (status, fixed.cells[1].source) == (1, cell)
    assert said in printed and "Stopped at cell 2" in printed


def test_an_interrupt_writes_the_output(tmp_path):
    write(
        new_notebook(cells=[new_code_cell("open('began', 'w'); __import__('time').sleep(200)")]), tmp_path / "in.ipynb"
    )
    command = [sys.executable, "-m", "gpudoctor", "fix", "in.ipynb", "--output", "out.ipynb"]
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, preexec_fn=as_in_a_terminal) as process:
        while process.poll() is None and not (tmp_path / "began").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(100) == 130
    assert (tmp_path / "out.ipynb").exists()


@pytest.mark.parametrize(
    ("text", "output", "said"),
    [
        (None, "out.ipynb", "cannot read"),
        ("print(1)", "out.ipynb", "not a Jupyter notebook"),
        ('{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [{}]}', "out.ipynb", "not a Jupyter notebook"),
        (
            json.dumps(new_notebook(metadata={"kernelspec": {"name": "ir", "display_name": "R", "language": "R"}})),
            "out.ipynb",
            "not Python",
        ),
        (json.dumps(new_notebook()), "in.ipynb", "is not written over"),
        (json.dumps(new_notebook()), "no/out.ipynb", "cannot write"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(tmp_path, capsys, text, output, said):
    if text:
        (tmp_path / "in.ipynb").write_text(text)
    assert main(["fix", str(tmp_path / "in.ipynb"), "--output", str(tmp_path / output)]) == 2
    assert said in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text] * bool(text)
