"""No space is left to write."""

from __future__ import annotations

import os
import re
import shutil
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, Cause, Finding, Match, Sign
from gpudoctor.causes.data.shared.file_fixes import first_argument, with_preamble
from gpudoctor.core.wording import listing, size
from gpudoctor.source.cuts import without_step

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_WRITERS = ("cache", "snapshot", "save", "save_weights", "export", "ModelCheckpoint", "TFRecordWriter", "write_file")
_LITTLE_ROOM = 100 * 2**20
_PATH = re.compile(r"([^\s'\"]{1,1000}); (?:No space left|Disk quota)|(?:file)?name = '([^']{1,1000})'")


def _says(match: Match) -> str:
    path = _path_in(match.report.text)
    return f"The disk is full, so `{path}` cannot be written" if path else "The disk is full"


def _path_in(text: str) -> str:
    match = _PATH.search(text)
    return (match[1] or match[2]) if match else ""


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.probes.nearest_path import deepest_folder
    from gpudoctor.system.disk import largest_files, roomier_folder

    reported = _path_in(scene.report.text)
    call, path = _writer(scene, reported) or (None, reported)
    if not path or "://" in path:
        return None
    folder = deepest_folder(path)
    usage = shutil.disk_usage(folder)
    largest = listing(f"`{name}` ({size(taken)})" for taken, name in largest_files(folder, scene.budget))
    elsewhere = roomier_folder(path, folder)
    evidence = [
        f"The disk of `{folder}` has {size(usage.free)} free of {size(usage.total)} now.",
        f"The largest files there are {largest}." if largest else "",
        f"`{elsewhere[0]}` is on another disk, with {size(elsewhere[1])} free." if elsewhere else "",
    ]
    fixes = [_without_cache(scene, call), _move(scene, call, path) if elsewhere else None] if call else []
    return Finding(
        f"There is no space left to write `{path}`",
        evidence,
        [*fixes, _list_the_largest(scene, folder)],
        set_in=call.location if call else None,
        probed=usage.free < max(_LITTLE_ROOM, usage.total / 100),
    )


def _writer(scene: Scene, reported: str) -> tuple[Site, str] | None:
    """The call that names the file, and the path that it gives."""
    from gpudoctor.scene.data_files import strings_in

    for call in reversed(scene.code.calls(*_WRITERS)):
        for path in strings_in(scene.code.value(first_argument(call))):
            if path and (not reported or path.partition("{")[0] in reported):
                return call, path
    return None


def _without_cache(scene: Scene, call: Site) -> Fix | None:
    if call.callee != "cache" or not call.receiver:
        return None
    consequence = "reads and prepares the data again in each epoch; the unfinished cache files stay"
    return scene.code.fix("Run again without the file cache", without_step(call), consequences=[consequence])


def _move(scene: Scene, call: Site, path: str) -> Fix | None:
    argument = first_argument(call)
    if argument is None:
        return None
    change = scene.code.origin(argument).replace(
        f"os.path.join(tempfile.mkdtemp(), {os.path.basename(path.rstrip('/'))!r})"
    )
    return scene.code.fix(
        "Write to the temporary folder, which has more room",
        with_preamble("import tempfile", [change]),
        consequences=["files there may not outlive the session, and Kaggle does not keep them as output"],
    )


def _list_the_largest(scene: Scene, folder: str) -> Fix:
    code = (
        f"files = [path for path in pathlib.Path({folder!r}).rglob('*') if path.is_file()]\n"
        "for path in sorted(files, key=lambda path: -path.stat().st_size)[:20]:\n"
        "    print(f'{path.stat().st_size / 2**20:10.1f} MiB  {path}')"
    )
    return scene.code.investigate("List the largest files, to choose what to delete", code)


def _is_about_a_disk(match: Match) -> bool:
    return not match.report.has("/dev/shm", "shared memory", "inotify")


def _while_saving(match: Match) -> bool:
    """Old versions give only the file's name, and an excerpt may stop there."""
    report = match.report
    saving = report.op in ("Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints") or report.has(".tempstate")
    return saving and not report.has("{OOM when|to allocate|Cannot allocate|out of memory|Too many open files}")


CAUSE = Cause(
    id="data.disk-full",
    summary="The disk is full",
    explanation="TensorFlow reports a full disk as `ResourceExhaustedError`, like a lack of memory. A smaller batch "
    "does not help.",
    check="Run `!df -h` on the folder that is written to.",
    remedies=[
        "Delete old checkpoints and cache files, or write to a disk with room.",
        "`cache(path)` stores every decoded element. Cache before decoding or resizing, or not at all.",
        "Keep fewer checkpoints: `save_best_only=True`, and no epoch number in the file name.",
    ],
    is_narrow=True,
    signs=[
        Sign("No space left on device", PROOF, _says, when=_is_about_a_disk, generic=True),
        Sign("Disk quota exceeded", PROOF, "The disk quota is used up", generic=True),
        Sign("There is not enough space on the disk", PROOF, _says, generic=True),
        Sign("{ResourceExhausted|RESOURCE_EXHAUSTED|Resource exhausted}", LIKELY, _says, _while_saving),
        Sign("Failed to WriteFile: …There is not enough space on the disk", PROOF),
    ],
    examine=_examine,
)
