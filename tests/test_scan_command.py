import glob
import gzip
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from gpudoctor.causes.data.shared.file_fixes import scan_cell
from gpudoctor.core.budget import Budget
from gpudoctor.scan import scan
from gpudoctor.scan_command import run_scan


def fill(folder):
    tf.io.write_file(f"{folder}/cats/good.png", tf.io.encode_png(np.zeros((4, 4, 3), "uint8")))
    tf.io.write_file(f"{folder}/cats/bad.jpg", "<html>")
    tf.io.write_file(f"{folder}/labels.csv", "a,b")
    with tf.io.TFRecordWriter(f"{folder}/shard") as writer:
        for _ in range(3):
            writer.write(b"1234")
    tf.io.write_file(f"{folder}/cut.tfrec", tf.io.read_file(f"{folder}/shard").numpy()[:-1])


@pytest.fixture
def data(tmp_path):
    fill(tmp_path / "data [1]")
    return str(tmp_path / "data [1]")


def test_the_text_names_each_bad_file_with_record_and_byte(data, capsys):
    assert run_scan([data], in_notebook=True) == 1
    text = capsys.readouterr().out
    assert "bad.jpg holds HTML, not an image" in text and "record 2 at byte 40: the file is cut short" in text
    assert "5 readable records" in text and "2 bad files" in text and "Skipped 1 file" in text and "100%" in text


def test_json_and_a_clean_exit(data, capsys, monkeypatch):
    monkeypatch.chdir(data)
    assert run_scan(["**/*.png", "shard", "shard"], as_json=True, in_notebook=True) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["checked"], result["records"], result["bad"], result["complete"]) == (2, 3, [], True)


@pytest.mark.parametrize(
    ("path", "message"),
    [("nope", "does not exist"), ("*.nope", "No file matches"), ("labels.csv", "Found no TFRecord")],
)
def test_paths_that_give_nothing_to_check(data, capsys, monkeypatch, path, message):
    monkeypatch.chdir(data)
    assert run_scan([path]) == 2
    assert message in capsys.readouterr().err


def test_links_pipes_and_odd_names(data, capsys):
    os.symlink(data, f"{data}/loop")
    os.symlink("gone", f"{data}/\x1b[2J.png")
    os.mkfifo(f"{data}/pipe.tfrec")
    assert run_scan([data]) == 1
    text = capsys.readouterr().out
    assert "4 bad files" in text and "\x1b" not in text and "not a regular file" in text


@pytest.mark.parametrize("path", ["data", "data/**/*.png", "data/**", "data/**/**/*.png", "d*/**/cats/*.png"])
def test_links_back_up_the_tree_are_not_followed(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    for name in ("data/cats/good.png", "outside.png"):
        tf.io.write_file(name, tf.io.encode_png(np.zeros((4, 4, 3), "uint8")))
    for link, target in {"data/cats/up": "..", "data/cats/again": "..", "data/out": "..", "data/a": "cats"}.items():
        os.symlink(target, link)
    (found,) = scan(path).files
    assert os.path.samefile(found.path, "data/cats/good.png")


@pytest.mark.parametrize("pattern", ["**/*.png", "**", "*/**/*.jpg", "cats/**/", "**/cats", "./**/*.tfrec", "ca**/*"])
def test_without_links_a_pattern_means_what_it_does_to_python(data, monkeypatch, pattern):
    monkeypatch.chdir(data)
    fill("cats/[more]")
    matches = glob.glob(pattern, recursive=True)
    assert {file.path for file in scan(pattern).files} == {file.path for file in scan(matches).files}


def test_a_folder_is_counted_once_however_it_is_spelt(data, monkeypatch):
    monkeypatch.chdir(data)
    os.symlink("cats", "felines")
    report = scan(["cats", "./cats/", f"{data}/cats", "felines", "cats/../cats/*"])
    assert [file.path for file in report.files] == ["cats/bad.jpg", "cats/good.png"]


def test_a_shard_is_bad_only_if_it_should_hold_records(tmp_path):
    with tf.io.TFRecordWriter(str(tmp_path / "train-00000-of-00003")) as writer:
        writer.write(b"1234")
    shards = {
        "train-00001-of-00003": b"404: Not Found",
        "train-00002-of-00003": bytes(range(40)),
        "corpus-00000-of-00002": b"one line\nand another\n",
        "corpus-00001-of-00002.gz": gzip.compress(b"one line\n"),
        "mnist.array_record-00000-of-00001": bytes(range(40)),
    }
    for name, content in shards.items():
        (tmp_path / name).write_bytes(content)
    report = scan(tmp_path)
    assert [os.path.basename(file.path) for file in report.bad] == list(shards)[:2] and report.skipped == 3


def test_an_interrupt_or_a_spent_budget_gives_the_report_so_far(tmp_path):
    def interrupt(*progress):
        raise KeyboardInterrupt

    with open(tmp_path / "huge.tfrec", "wb") as file:
        file.truncate(1 << 36)
    assert scan(tmp_path, progress=interrupt).unchecked == 1
    assert not scan(tmp_path, budget=Budget(0.05)).complete


def test_it_never_imports_tensorflow(data):
    code = (
        "import sys; from gpudoctor.scan_command import run_scan;"
        "print(run_scan(sys.argv[1:]), run_scan(['ram://x']), 'tensorflow' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, data], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("1 2 False\n") and "import tensorflow" in done.stderr


@pytest.mark.parametrize("name", ["a b", "it's", "{1 + 1}", "$HOME", "#1", "[x]$y", "new\nline", "why?"])
def test_the_cell_that_scans_takes_any_name_as_text(notebook, name):
    (notebook.folder / name).mkdir()
    (notebook.folder / name / "bad.png").write_text("<html>")
    code = SimpleNamespace(investigate=lambda title, cell: cell)
    assert "1 bad file" in notebook.run(scan_cell(code, [f"{name}/bad.png"])).stream()
