import pytest
from gpu_errors import cause_of
from wordings import PACKAGES, in_script, under

CAUSE = "data.download"
# A port that is bound and not listening refuses every connection.
CLOSED_PORT = """
import hashlib, os, pathlib, socket
os.environ["no_proxy"] = "127.0.0.1"
closed = socket.socket()
closed.bind(("127.0.0.1", 0))
URL = f"http://127.0.0.1:{closed.getsockname()[1]}/rows.csv"
HASH = hashlib.sha256(b"1,2").hexdigest()
os.makedirs("input/old")
pathlib.Path("input/old/rows.csv").write_text("0,0")
"""
FETCH = 'path = keras.utils.get_file("table.csv", URL, file_hash=HASH, cache_dir=".")'


def test_a_copy_with_the_right_hash_takes_the_place_of_the_download(notebook):
    copy = 'os.makedirs("input/set"); pathlib.Path("input/set/rows.csv").write_text("1,2")'
    found = notebook.diagnose(CLOSED_PORT, copy, FETCH)
    assert (found.cause, found.confidence) == (CAUSE, "confirmed")
    notebook.apply(found)
    assert notebook.value("pathlib.Path(path).read_text()") == "1,2"


def test_a_file_that_only_has_the_name_is_not_used(notebook):
    found = notebook.diagnose(CLOSED_PORT, FETCH)
    assert found.cause == CAUSE
    assert "cannot reach" in found.headline
    assert not [fix for fix in found.fixes if fix.kind == "repair"]


@pytest.mark.parametrize(
    "text",
    [
        "Exception: URL fetch failure on https://example.org/w.h5: 403 -- Forbidden",
        "Exception: URL fetch failure on https://example.org/w.h5: None -- [Errno 11001] getaddrinfo failed",
        "DownloadError: Failed to get url https://example.org/a.zip. HTTP code: 404.",
        under(
            f"{PACKAGES}/tensorflow_hub/resolver.py", "URLError: <urlopen error [Errno -2] Name or service not known>"
        ),
        under(
            f"{PACKAGES}/keras_hub/src/utils/preset_utils.py",
            "FileNotFoundError: `config.json` is not accessible in preset directory `gemma`. "
            "If this model is gated, accept its terms on kaggle.com and retry.",
        ),
    ],
)
def test_it_is_named_from_the_text(text):
    assert cause_of(text) == CAUSE


def test_another_librarys_network_error_is_not_ours():
    assert cause_of(in_script("ConnectionRefusedError: [Errno 111] Connection refused", "db.connect()")) is None
