import json
import platform
import re

import pytest

FAILING = ("model = keras.Sequential([layers.Embedding(3, 2)])", "out = model.predict(np.array([[7]]), verbose=0)")


def test_last_fix_and_report(notebook):
    found = notebook.diagnose(*FAILING)
    assert not notebook.execute("1 / 0").ok
    assert found.headline in notebook.run("%gpudoctor last").shown()[0]
    for magic in ("%gpudoctor fix", "%gpudoctor fix 1"):
        result = notebook.run(magic)
        assert result.reply["payload"][0]["text"] == found.fixes[0].code
        assert "rebuilds `model`" in result.stream()
    assert "model.index-out-of-range" in notebook.run("%gpudoctor report").shown()[0]
    assert "from 1 to 1" in notebook.execute("%gpudoctor fix 2").stream("stderr")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("last", "no card yet"),
        ("fix", "no card yet"),
        ("sacn x", "does not understand"),
        ("scan", "Name the files"),
        ("scan --json", "Name the files"),
        ("scan . --jsn", "has no option --jsn"),
        ("scan 'a", "cannot read"),
    ],
)
def test_a_wrong_command_says_what_is_wrong(notebook, line, complaint):
    result = notebook.execute(f"%gpudoctor {line}")
    assert not result.ok and complaint in result.stream("stderr")


def test_pasted_text_is_explained_without_this_machine(notebook):
    notebook.run("%%gpudoctor\nInvalidArgumentError: indices[0] = 9 is not in [0, 5)\n [[{{node a/GatherV2}}]] $HOME")
    found = notebook.last()
    assert (found.cause, found.node, found.machine) == ("model.index-out-of-range", "a/GatherV2", None)
    assert "sees no" in notebook.run("%%gpudoctor\nKeyError: 1").stream()


def test_the_check_up_lists_the_largest_variables(notebook):
    notebook.run("table = np.zeros(1 << 20)\nalias = table")
    card = notebook.run("%gpudoctor").shown()[0]
    assert "`table` 8.0 MiB" in card and "alias" not in card and "RAM" in card


def test_scan_takes_a_path_with_spaces(notebook):
    notebook.run(
        "with tf.io.TFRecordWriter('my data.tfrec') as file:\n    file.write(b'x')",
        "open('my data.tfrec', 'ab').write(b'junk')",
    )
    assert "my data.tfrec" in notebook.run("%gpudoctor scan 'my data.tfrec'").stream()


def test_scan_takes_json_a_comment_and_a_hash_in_a_path(notebook):
    for folder in ("run", "run#1"):
        (notebook.folder / folder).mkdir()
        (notebook.folder / folder / "a.png").write_text("<html>")
    printed = notebook.run("%gpudoctor scan --json run#1  # yesterday's run").stream()
    assert [file["path"] for file in json.loads(printed)["bad"]] == ["run#1/a.png"]


@pytest.mark.parametrize("line", ["help", "--help", "-h", "scan --help"])
def test_help_lists_the_commands(notebook, line):
    printed = notebook.run(f"%gpudoctor {line}").stream()
    assert all(f"%gpudoctor {name}" in printed for name in ("last", "fix", "undo", "report", "scan", "watch", "free"))


@pytest.mark.parametrize(
    ("cell", "holders"),
    [
        ("X = np.zeros((1024, 1024))\nflat, train = X.ravel(), X[:900]", {"X": 8}),
        ("few = np.zeros((1024, 1024))[:3]", {"few": 8}),
        ("wide = np.broadcast_to(np.zeros(1 << 18), (40_000, 1 << 18))", {"wide": 2}),
        ("windows = np.lib.stride_tricks.sliding_window_view(np.zeros(1 << 18), 5000)", {"windows": 2}),
        ("X = np.zeros((4096, 256))\nrows = list(X)\ndel X", {"rows": 8}),
        (
            "X = np.zeros(1 << 20)\nsplits = {'x': X, 'test': [np.zeros(1 << 18), tf.zeros(1 << 18)]}",
            {"X": 8, "splits": 3},
        ),
        ("images = {at: np.zeros(128) for at in range(20_480)}", {"images": 20}),
        ("loop = [np.zeros(1 << 18)]\nloop.append(loop)", {"loop": 2}),
        ("import pandas as pd\ndf = pd.DataFrame(np.zeros((1024, 512)))\ntop = df.iloc[:900]", {"df": 4}),
        ("np.save('a.npy', np.zeros(1 << 18))\nmapped = np.load('a.npy', mmap_mode='r')[1:]", {}),
        ("class Own(dict):\n    values = __len__ = __iter__ = None\nown = Own(a=np.zeros(1 << 18))", {"own": 2}),
    ],
    ids=["views", "slice", "broadcast", "windows", "rows", "nested", "dict", "loop", "table", "mapped", "subclass"],
)
def test_memory_that_variables_share_is_counted_once(notebook, cell, holders):
    notebook.run(cell, "from gpudoctor.probes.holders import largest_holders")
    assert notebook.value("{each.name: round(each.size / 2**20, 1) for each in largest_holders(globals())}") == holders


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators do not say what they hold")
@pytest.mark.parametrize("length", [128, 4096])
def test_free_counts_many_small_arrays(notebook, length):
    work = f"""
        kept = []
        def work():
            parts = []
            for _ in range({(64 << 17) // length}):
                parts.append(np.ones({length}))
                kept.append(np.ones(130))
            raise KeyError
    """
    notebook.run(work, "%gpudoctor free")
    assert not notebook.execute("work()").ok
    freed = re.search(r"([\d.]+) MiB of RAM", notebook.run("%gpudoctor free").stream())
    assert 60 <= float(freed[1]) <= 100
    assert "Nothing to free" in notebook.run("%gpudoctor free").stream()


def test_the_short_traceback_follows_ipythons_colours(notebook):
    notebook.run(FAILING[0], "usual = get_ipython().colors", "%colors nocolor")
    try:
        (error,) = notebook.execute(FAILING[1]).outputs("error")
    finally:
        notebook.run("%colors {usual}")
    assert "is not in [0, 3)" in error["traceback"][-1] and "\x1b" not in "".join(error["traceback"])


def test_settings(notebook):
    notebook.run("%config GPUDoctor.short_traceback = False", FAILING[0])
    try:
        assert "Graph execution error" in notebook.execute(FAILING[1]).traceback
    finally:
        notebook.run("%config GPUDoctor.short_traceback = True")
