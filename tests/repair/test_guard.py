"""What reading the source misses, the guard stops."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tensorflow as tf
from scripted import Script

from gpudoctor.repair.guard import Guard, Stopped

EFFECTS = {
    "append": lambda: Path("kept").open("a").close(),
    "numpy": lambda: np.savetxt("kept", [1]),
    "replace": lambda: Path("kept").replace("other"),
    "remove": lambda: os.remove("kept"),
    "tree": lambda: shutil.rmtree("folder"),
    "command": lambda: subprocess.run("echo > kept", shell=True),
    "system": lambda: os.system("echo > kept"),
    "hdf5": lambda: h5py.File("kept", "w"),
    "gfile": lambda: tf.io.gfile.GFile("kept", "w").write("new"),
    "gfile remove": lambda: tf.io.gfile.remove("kept"),
    "write_file": lambda: tf.io.write_file("kept", "new"),
    "records": lambda: tf.io.TFRecordWriter("kept"),
    "checkpoint": lambda: tf.train.Checkpoint().write("kept"),
    "training": lambda: tf.keras.Sequential().fit([1]),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    for name in ("kept", "kept.index"):
        Path(name).write_text("old")


@pytest.mark.parametrize("effect", EFFECTS.values(), ids=EFFECTS)
def test_it_stops(effect):
    with pytest.raises(Stopped), Guard({}).watching("replay"):
        effect()
    assert Path("kept").read_text() == Path("kept.index").read_text() == "old" and os.path.isdir("folder")


@pytest.mark.parametrize("is_open", [True, False])
def test_a_database_is_read_only_for_that_time(is_open):
    connection = sqlite3.connect("runs.db")
    connection.execute("create table runs (n)")
    with pytest.raises(Stopped), Guard({"db": connection}).watching("replay"):
        (connection if is_open else sqlite3.connect("runs.db")).execute("insert into runs values (1)")
    connection.execute("insert into runs values (2)")
    assert connection.execute("select * from runs").fetchall() == [(2,)]
    connection.close()


def test_reading_and_temporary_files_pass_and_it_is_idle_afterwards():
    with Guard({}).watching("replay"), tempfile.TemporaryDirectory() as own:
        Path(own, "copy").write_text(Path("kept").read_text())
        os.remove(Path(own, "copy"))
    Path("kept").write_text("new")
    assert Path("kept").read_text() == "new"


def test_a_hidden_write_stops_the_fix_even_under_a_bare_except():
    script = Script(
        (
            "def load(n):\n    try:\n        getattr(Path('kept'), 'write_' + 'text')(str(n))\n    except:\n"
            "        pass\n    return n"
        ),
        "data = load(3)",
        "assert data == 9",
        Path=Path,
    )
    with pytest.raises(Stopped, match="`kept`"):
        script.apply(script.set("load", "9"))
    assert Path("kept").read_text() == "3"
