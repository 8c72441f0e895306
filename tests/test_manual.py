"""The manual's links lead somewhere, and what release 0.2.0 documented still works."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gpudoctor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*/README.md")]
ERROR = "InvalidArgumentError: indices[0] = 9 is not in [0, 5) [Op:ResourceGather]"
FIELDS = "cause headline confidence evidence candidates remedies node op device root_message failed_at set_in fixes"
SETTINGS = "probe_seconds short_traceback live_panel silent_faults native_log crash_record shell_commands"


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_changelog_begins_with_this_release():
    assert re.search(r"(?m)^## (?!Unreleased)(.*)", prose(ROOT / "CHANGELOG.md"))[1] == gpudoctor.__version__


def test_the_magics_settings_and_fields_of_0_2_0(notebook, tmp_path):
    notebook.diagnose(
        "import gpudoctor\ntf.io.TFRecordWriter('none.tfrec').close()\nids = np.array([[9]])",
        "model = keras.Sequential([layers.Embedding(5, 2)])",
        "model.predict(ids, verbose=0)",
    )
    assert notebook.value(f"all(hasattr(gpudoctor.last(), name) for name in {FIELDS.split()})")
    assert notebook.value("all(hasattr(gpudoctor.last().fixes[0], name) for name in ('title', 'code', 'consequences'))")
    assert notebook.value("gpudoctor.last().fixes[0].kind") == "repair"
    for setting in SETTINGS.split():
        notebook.run(f"was = %config GPUDoctor.{setting}\n%config GPUDoctor.{setting} = {{was}}")
    magics = ("last", "fix", "fix 1", "report", "scan none.tfrec", "watch", "free", "")
    notebook.run(*(f"%gpudoctor {magic}" for magic in magics), f"%%gpudoctor\n{ERROR}", "%reload_ext gpudoctor")


def test_the_api_and_the_command_line_of_0_2_0():
    assert json.loads(json.dumps(gpudoctor.explain(ERROR).to_dict()))["op"] == "ResourceGather"
    explain = [sys.executable, "-m", "gpudoctor", "explain", "--json", "-"]
    (entry,) = json.loads(subprocess.run(explain, input=ERROR, text=True, capture_output=True, check=True).stdout)
    assert entry.keys() >= {"source", "diagnosis", "error"}
    assert entry["diagnosis"].keys() >= set(FIELDS.split())
