"""The files that the user's own Python opens, in a loop, a generator or a `PyDataset`."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from gpudoctor.core.objects import attribute
from gpudoctor.repair.flow.live import path_of
from gpudoctor.scene.batch_sources import batch_sources, class_around, is_made_by
from gpudoctor.scene.data_files import path_in, pipelines, source_strings
from gpudoctor.scene.invocations import callers_of, helper_around
from gpudoctor.scene.row_texts import RowTexts

if TYPE_CHECKING:
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

# `cv2.imread` gives None for a file that it cannot read, and the next step fails in one of these ways.
EMPTY_IMAGE = "(-215:Assertion failed) !{_src|src|ssize|_img|image}.empty()"
NONE_FOR_AN_IMAGE = (
    "NoneType object has no attribute {shape|astype|reshape|copy|transpose|ndim}",
    "NoneType object is not subscriptable",
    "unsupported operand type(s) for …NoneType and {float|int}",
)
GIVES_NONE = "`cv2.imread` gives None for such a file, and only the next step fails."
_PATH_KEYWORDS = ("filename", "fp", "path", "file", "fname", "uri")
_READERS = {"imread": "", "load_img": "", "open": "PIL", "load": "numpy"}  # and the package, if others use that name


@dataclass(frozen=True)
class Read:
    call: Site
    path: Site
    files: list[str]  # the one that is being read, then those of every pass; they need not exist
    uses_opencv: bool


_FOUND: WeakKeyDictionary[Scene, list[Read]] = WeakKeyDictionary()  # a table may name a great many files


def python_reads(scene: Scene) -> list[Read]:
    if scene not in _FOUND:
        _FOUND[scene] = _find_reads(scene)
    return _FOUND[scene]


def _find_reads(scene: Scene) -> list[Read]:
    code, reads = scene.code, []
    for call in code.calls_for_cell(*_READERS):
        path = call.argument("", 0) or next(filter(None, map(call.argument, _PATH_KEYWORDS)), None)
        function = code.called(call)
        if path and path_of(function).startswith(_READERS[call.callee]):
            uses_opencv = function is not None and function is attribute(sys.modules.get("cv2"), "imread")
            current = [path_in(code.value(path))] if _is_running(code, call) else []
            files = dict.fromkeys([*filter(None, current), *_files_at(scene, path)])
            reads.append(Read(call, path, list(files), uses_opencv))
    return reads


def opencv_files(scene: Scene) -> list[str]:
    """If the error is one that follows from an image that is None, the files that `cv2.imread` is given."""
    if "cv2" not in sys.modules or not scene.report.has(EMPTY_IMAGE, *NONE_FOR_AN_IMAGE):
        return []
    code = scene.code
    failed = (line for line in code.stack if line.location == code.stack[0].location)  # semicolons may join several
    feeding = {call for line in failed for call in code.upstream(line, "imread")}
    in_helpers = {call for call in code.calls("imread") if call.function}
    reads = [read for read in python_reads(scene) if read.uses_opencv and read.call in feeding | in_helpers]
    return list(dict.fromkeys(file for read in reads for file in read.files))


def _is_running(code: Code, call: Site) -> bool:
    return any(line.statement is call.statement for line in code.stack)


def _files_at(scene: Scene, path: Site) -> list[str]:
    columns = [column for dataset in pipelines(scene) for column in source_strings(dataset)]
    fed = [text for column in columns for text in column] if len(columns) <= len(pipelines(scene)) else []
    files: list[str] = []
    for reached in _chains(scene.code, path):
        kind = class_around(reached)
        owners = [source for source in batch_sources(scene) if is_made_by(source, kind)] if kind else [None]
        files += [file for owner in owners for file in RowTexts(scene, owner, fed).of(reached)]
    return list(dict.fromkeys(files))


def _chains(code: Code, site: Site, depth: int = 4) -> list[Site]:
    """As `invocations`, within the failed cell's code. A chain may start at a method that only Keras calls."""
    helper = helper_around(site)
    needed = code.calls_for_cell(helper.defines) if helper and depth else []
    callers = [call for call in callers_of(code, helper) if call in needed] if helper and needed else []
    return [replace(site, caller=caller) for call in callers for caller in _chains(code, call, depth - 1)] or [site]
