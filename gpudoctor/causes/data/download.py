"""Weights or data cannot be fetched."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.edits.literals import literal
from gpudoctor.system.platform import read_platform

if TYPE_CHECKING:
    from gpudoctor.core.budget import Budget
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene

_SEARCHED = ("/kaggle/input", ".")
_DEEPEST_FOLDER = 6
_MOST_ENTRIES = 2000  # a folder with more holds samples
_MD5_DIGITS = 32
_FETCHERS = ("tensorflow_hub", "tensorflow_datasets", "keras_hub", "keras_nlp", "keras_cv", "get_file")
_UNREACHABLE = (
    "{Temporary failure in name resolution|Name or service not known|getaddrinfo failed|nodename nor servname"
    "|Network is unreachable|Connection refused|Connection timed out|No route to host}"
)
_KAGGLE_SWITCH = (
    "On Kaggle, turn Internet on in the notebook's settings. Where that is barred, attach the file as input."
)
_PROXY = "Behind a proxy, set `HTTPS_PROXY` before the download."
_CONSENT = "Open the model's or data set's page while signed in, and accept its terms. Then run `kagglehub.login()`."
_CERTIFICATES = (
    "Set `SSL_CERT_FILE` to the path that `certifi.where()` gives, or to your proxy's certificate. "
    "With python.org's Python on macOS, run `Install Certificates.command`."
)
_AGAIN = "Run the cell again, as the transfer or the server may have failed only for a moment."


def _in_a_fetcher(match: Match) -> bool:
    return match.report.ran_through(*_FETCHERS) or match.report.has("URL fetch failure")


def _is_about_a_model(match: Match) -> bool:
    """kagglehub also serves notebooks that have nothing to do with Keras."""
    return _in_a_fetcher(match) or match.report.from_tensorflow or match.report.has("models/keras/", "/tensorFlow2/")


def _advice_for_status(match: Match) -> str:
    status = match.number("status")
    if status in (401, 403):
        return "The server refuses this client. Download the file in a browser, and load it from disk."
    return _AGAIN if status == 429 or status >= 500 else "The file has moved or gone. Look up its present address."


def _examine(scene: Scene, match: Match) -> Finding | None:
    request = next((frame.f_locals for frame in scene.frames if frame.f_code.co_name == "get_file"), {})
    if type(request.get("origin")) is not str:
        return None
    name = unquote(os.path.basename(urlsplit(request["origin"]).path))
    copies = (path for path in _files_named(name, scene.budget) if _has_hash(path, request.get("file_hash")))
    if copy := next(copies, None):
        checked = "It has the hash that is expected." if request.get("file_hash") else "Only its name was compared."
        return Finding(
            f"`{name}` cannot be downloaded, but there is a copy at `{copy}`",
            [checked],
            [_use_the_copy(scene.code, copy, request)],
            probed=True,
        )
    if read_platform().service == "Kaggle" and scene.report.has(_UNREACHABLE):
        return Finding(f"`{name}` cannot be downloaded, as this notebook has no internet", remedies=[_KAGGLE_SWITCH])
    return None


def _files_named(name: str, budget: Budget) -> Iterator[str]:
    for top in _SEARCHED:
        for folder, inner, files in os.walk(top):
            if budget.spent:
                return
            if name in files:
                yield os.path.normpath(os.path.join(folder, name))
            is_last = folder.count(os.sep) >= _DEEPEST_FOLDER or len(inner) > _MOST_ENTRIES
            inner[:] = [] if is_last else sorted(entry for entry in inner if not entry.startswith("."))


def _has_hash(path: str, expected: object) -> bool:
    if type(expected) is not str:
        return True
    digest = hashlib.new("md5" if len(expected) == _MD5_DIGITS else "sha256", usedforsecurity=False)
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest() == expected


def _use_the_copy(code: Code, copy: str, request: Mapping[str, Any]) -> Fix | None:
    """Fill Keras' cache. `weights=path` is not the same: EfficientNet then leaves out a rescaling layer."""
    target = request.get("download_target") or request.get("fpath")
    if type(target) is not str or not code.stack or os.path.exists(target):
        return None
    uri = f"{code.spell('pathlib')}.Path({literal(copy)}).resolve().as_uri()"
    arguments = [literal(os.path.basename(target)), uri, f"cache_subdir={literal(str(request['cache_subdir']))}"]
    own_call = code.failing_call("get_file")
    if own_call and (folder := own_call.argument("cache_dir")):
        arguments.append(f"cache_dir={folder.text}")
    fill = f"{code.spell('keras.utils.get_file')}({', '.join(arguments)})"
    return code.fix(
        "Take the file from the copy", code.stack[0].precede(fill), consequences=["copies it to Keras' cache"]
    )


CAUSE = Cause(
    id="data.download",
    summary="Weights or data cannot be downloaded",
    explanation='Keras fetches a file the first time that it is needed, as for `weights="imagenet"` or `load_data()`.',
    check="Open the address in a browser. If it works there, this machine's network or sign-in is at fault.",
    remedies=[_KAGGLE_SWITCH, _CONSENT, _PROXY, "Do not pass `weights=None`: the model would start untrained."],
    signs=[
        Sign(
            "URL fetch failure on {url}: {status:int} --",
            PROOF,
            "The server answers {status} for `{url}`",
            when=lambda match: match.number("status") >= 400,
            advice=_advice_for_status,
        ),
        Sign(
            "Failed to get url {url}. HTTP code: {status:int}",
            PROOF,
            "The server answers {status} for `{url}`",
            advice=_advice_for_status,
        ),
        Sign(
            "HTTP Error {status:int}:",
            STRONG,
            "The server answers {status} to the download",
            when=_in_a_fetcher,
            advice=_advice_for_status,
        ),
        Sign(
            _UNREACHABLE, PROOF, "The download cannot reach its server", _in_a_fetcher, advice=[_KAGGLE_SWITCH, _PROXY]
        ),
        Sign(
            "CERTIFICATE_VERIFY_FAILED",
            PROOF,
            "Python does not trust the certificate of the download's server",
            when=_in_a_fetcher,
            advice=_CERTIFICATES,
        ),
        Sign("URL fetch failure on {url}:", STRONG, "`{url}` cannot be downloaded"),
        Sign(
            "{Incomplete or corrupted file detected|retrieval incomplete: got only|has wrong checksum}",
            STRONG,
            "The downloaded file is cut short, or is not the one expected",
            when=_in_a_fetcher,
            advice=f"{_AGAIN} If it fails alike, the file has changed at its source.",
        ),
        Sign(
            "{You dont have permission to access resource at URL|If this model is gated, accept its terms}",
            PROOF,
            "Kaggle refuses the download: its terms are not accepted, or you are not signed in",
            when=_is_about_a_model,
            advice=_CONSENT,
        ),
        Sign(
            "Resource not found at URL: {url}",
            STRONG,
            "Kaggle has nothing at `{url}`",
            when=_is_about_a_model,
            advice="Copy the handle from the model's page on Kaggle.",
        ),
        Sign(
            "{url} does not appear to be a valid module",
            STRONG,
            "`{url}` did not give a TensorFlow Hub model",
            when=_in_a_fetcher,
            advice="Copy the model's handle from its page on Kaggle, which now holds TensorFlow Hub's models.",
        ),
    ],
    examine=_examine,
)
