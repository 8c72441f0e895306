import gzip
import io
import json
import random
import subprocess
import sys
import traceback
import tracemalloc

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

import gpudoctor
from gpudoctor.cli import main
from gpudoctor.saved.condense import condense
from gpudoctor.saved.json_log import unwrapped

ERROR = (
    'Traceback (most recent call last):\n  File "train.py", line 8, in <module>\n    model.fit(x)\n'
    "InvalidArgumentError: indices[0] = 9 is not in [0, 5)\n\t [[{{node net/GatherV2}}]]\n"
)


def explain(capsys, *paths):
    status = main(["explain", "--json", *map(str, paths)])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_log_in_any_usual_encoding(tmp_path, capsys, encoding):
    (tmp_path / "run.log").write_text(f"époque 1\n{ERROR}", encoding=encoding, newline="\r\n")
    status, (found,) = explain(capsys, tmp_path / "run.log")
    assert (status, found["diagnosis"]["cause"], found["diagnosis"]["node"]) == (
        0,
        "model.index-out-of-range",
        "net/GatherV2",
    )


@pytest.mark.parametrize(
    ("content", "status", "complaint"),
    [
        (b"all went well\n", 1, None),
        (b"InternalError: the moon is full [Op:Mul]", 3, None),
        (b" \n", 2, "is empty"),
        (random.Random(0).randbytes(5000), 2, "is binary"),
        (b'{"cells": 3', 2, "is not a notebook"),
        (None, 2, "cannot be read"),
    ],
    ids=["healthy", "unknown", "empty", "binary", "broken notebook", "missing"],
)
def test_exit_status(tmp_path, capsys, content, status, complaint):
    if content:
        (tmp_path / "file").write_bytes(content)
    got, (found,) = explain(capsys, tmp_path / "file")
    assert got == status
    assert complaint in found["error"] if complaint else found["error"] is None


def test_a_bad_file_does_not_lose_the_others(tmp_path, capsys):
    (tmp_path / "run.log").write_text(ERROR)
    assert main(["explain", str(tmp_path / "none.log"), str(tmp_path / "run.log")]) == 2
    printed = capsys.readouterr()
    assert "Index 9 is past a table of 5 rows" in printed.out and "none.log: cannot be read" in printed.err


def test_standard_input_through_python_m():
    done = subprocess.run(
        [sys.executable, "-m", "gpudoctor", "explain", "-"], input=ERROR.encode(), capture_output=True
    )
    assert done.returncode == 0 and b"Index 9" in done.stdout


@pytest.mark.parametrize("first_cell", ["", "%load_ext gpudoctor"])
def test_each_failed_cell_of_a_really_run_notebook(tmp_path, capsys, first_cell):
    sources = [first_cell, "import tensorflow as tf", "tf.gather([1.0], [4])", "{}['key']", "tf.Session()"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(it) for it in sources if it])
    nbformat.write(NotebookClient(notebook, allow_errors=True).execute(), tmp_path / "run.ipynb")
    status, found = explain(capsys, tmp_path / "run.ipynb")
    assert status == 0
    assert [it["diagnosis"] and it["diagnosis"]["cause"] for it in found] == [
        "model.index-out-of-range",
        None,
        "api.tf1",
    ]
    assert found[0]["source"].endswith(f"cell [{3 if first_cell else 2}]")


def progress(rng, lines):
    return "".join(f"{n}/900 [==>..] - loss: {rng.random():.4f} - mean_squared_error: 0.{n}\r" for n in range(lines))


@pytest.mark.parametrize("seed", range(5))
def test_an_error_anywhere_in_a_long_log_is_found_whatever_the_block_size(seed):
    rng = random.Random(seed)
    noise = ["".join(rng.choices("abcdefgh \n", k=200_000)), progress(rng, 9000), "x" * 400_000 + "\n"]
    pieces = [*noise, f"\n{ERROR}"]
    rng.shuffle(pieces)
    data = io.BytesIO("".join(pieces).encode())
    text, was_cut = condense(iter(lambda: data.read(rng.randrange(50, 90_000)), b""))
    found = gpudoctor.explain(text)
    assert was_cut and len(text) < 400_000
    assert (found.cause, found.node, found.failed_at.line) == ("model.index-out-of-range", "net/GatherV2", 8)


def test_a_long_text_says_that_it_was_cut():
    noise = progress(random.Random(0), 20_000)
    found = gpudoctor.explain(f"{noise}\n{ERROR}{noise}")
    assert found.cause == "model.index-out-of-range" and found.evidence[-1].label == "Input"


def test_memory_stays_bounded():
    block = (progress(random.Random(0), 5000) + ERROR * 50).encode()
    condense([block, block])
    tracemalloc.start()
    condense(block for _ in range(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * len(block)


KERAS_SCRIPT = """
import numpy as np, keras
model = keras.Sequential([keras.Input((2,)), keras.layers.Embedding(5, 2), keras.layers.Flatten()])
model.compile("sgd", "mse", jit_compile=False)
model.fit(np.ones((64, 2)), np.ones((64, 4)), epochs=60)
model.fit(np.full((8, 2), 9), np.ones((8, 4)))
"""


@pytest.fixture(scope="module")
def keras_log(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    (folder / "train.py").write_text(KERAS_SCRIPT)
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run([sys.executable, "-u", "-X", "utf8", "train.py"], **options).stdout.decode()


def go_json(record):
    return json.dumps(record, separators=(",", ":")).replace("<", "\\u003c").replace(">", "\\u003e")


def docker(text, longest=16384):
    pieces = (line[at : at + longest] for line in text.splitlines(True) for at in range(0, len(line), longest))
    return "".join(
        go_json({"log": piece, "stream": "stderr", "time": "2025-01-01T10:00:00.1Z"}) + "\n" for piece in pieces
    )


def kaggle(text):
    lines = enumerate(text.splitlines(True))
    return (
        "[" + "\n,".join(go_json({"stream_name": "stderr", "time": at / 7, "data": line}) for at, line in lines) + "\n]"
    )


WAYS_TO_SAVE = {
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "emptied while open": lambda text: bytes(3 << 20) + text.encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip of utf-16": lambda text: gzip.compress(text.encode("utf-16")),
    "joined gzips": lambda text: gzip.compress(text[:-99].encode()) + gzip.compress(text[-99:].encode()),
    "docker": lambda text: docker(text).encode(),
    "docker with split lines": lambda text: docker(text, longest=30).encode(),
    "docker, rotated": lambda text: gzip.compress(docker(text).encode()),
    "kaggle": lambda text: kaggle(text).encode(),
    "kaggle on one line": lambda text: json.dumps(json.loads(kaggle(text))).encode(),
    "kaggle indented": lambda text: json.dumps(json.loads(kaggle(text)), indent=4, sort_keys=True).encode(),
    "kaggle without its start": lambda text: kaggle(text)[500:].encode(),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_real_log_gives_the_same_card_however_it_was_saved(keras_log, tmp_path, capsys, way):
    (tmp_path / "clean").write_bytes(keras_log.encode())
    (tmp_path / "saved").write_bytes(WAYS_TO_SAVE[way](keras_log))
    (_, (clean,)), (status, (saved,)) = explain(capsys, tmp_path / "clean"), explain(capsys, tmp_path / "saved")
    assert status == 0 and saved["diagnosis"] == clean["diagnosis"]
    assert (saved["diagnosis"]["cause"], saved["diagnosis"]["failed_at"]["line"]) == ("model.index-out-of-range", 6)


@pytest.mark.parametrize("wrap", [docker, kaggle])
def test_a_json_log_may_be_pasted_or_long(keras_log, wrap):
    assert (
        gpudoctor.explain(f"My log:\n{wrap(keras_log)}\nAny idea?").failed_at == gpudoctor.explain(keras_log).failed_at
    )
    long = gpudoctor.explain(wrap(progress(random.Random(0), 20_000) + "\n" + keras_log))
    assert (long.cause, long.failed_at.line, long.evidence[-1].label) == ("model.index-out-of-range", 6, "Input")


@pytest.mark.parametrize("wrap", [docker, kaggle])
@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_record_may_span_blocks(wrap, size):
    saved = wrap(ERROR)
    assert "".join(unwrapped(saved[at : at + size] for at in range(0, len(saved), size))) == ERROR


def test_other_json_in_a_log_stays_as_it_is():
    text = f'{{"stream": true, "log": 3}},\n[{{"data": "x", "rate": 1e-3}}]\n{{"stream": nope, "log": ""}}\n{ERROR}'
    assert "".join(unwrapped([text])) == text


def test_the_runner_of_a_notebook_is_not_taken_for_the_error():
    cells = ["import tensorflow as tf", "x = 1\ntf.debugging.assert_less(2, 1, message='the moon is full')"]
    with pytest.raises(CellExecutionError) as raised:
        NotebookClient(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))).execute()
    nbconvert = "".join(traceback.format_exception(raised.value))
    papermill = (  # composed from Kaggle's logs
        f'papermill.exceptions.PapermillExecutionError: \n{"-" * 75}\nException encountered at "In [2]":\n'
        + raised.value.traceback.rpartition("------------------\n\n")[2]
    )
    for log in (nbconvert, kaggle(papermill)):
        found = gpudoctor.explain(log)
        assert (found.error_type, found.failed_at.line) == ("InvalidArgumentError", 2)
        assert "the moon is full" in found.root_message


def test_an_unfinished_gzip_is_read_as_far_as_it_goes(tmp_path, capsys):
    (tmp_path / "run.log.gz").write_bytes(gzip.compress(ERROR.encode())[:-8])
    assert main(["explain", str(tmp_path / "run.log.gz")]) == 0
    assert "the GZIP stream is cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (lambda: gzip.compress(bytes(1 << 20)) * 2000, "unpacks to over 128 MiB"),
        (lambda: gzip.compress(random.Random(0).randbytes(5000)), "is binary"),
        (lambda: b"\x1f\x8b and then no gzip", "cannot be unpacked"),
    ],
    ids=["bomb", "binary", "damaged"],
)
def test_a_gzip_that_holds_no_log_is_refused(tmp_path, capsys, content, complaint):
    (tmp_path / "run.log.gz").write_bytes(content())
    status, (found,) = explain(capsys, tmp_path / "run.log.gz")
    assert status == 2 and complaint in found["error"]
