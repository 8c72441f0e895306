"""A record is damaged, or the file is cut short or is no TFRecord."""

from __future__ import annotations

import ast
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.data.shared.file_fixes import scan_cell
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count
from gpudoctor.source.changes import Insert

if TYPE_CHECKING:
    from gpudoctor.scan import FileReport, Report
    from gpudoctor.scene.scene import Scene

_MOST_SHOWN = 5


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.causes.data.tfrecord_corrupt.unpack import search_archives
    from gpudoctor.scan.run import scan_files
    from gpudoctor.scene.record_files import misread, record_files, stored_compressions

    asked = record_files(scene)
    if not asked:
        return None
    paths = list(asked)
    if archived := search_archives(scene, paths):
        return archived
    if misread(asked, stored_compressions(scene, paths[:8])):
        return RULED_OUT
    report = scan_files(_likeliest_first(scene, paths, match), "tfrecord", budget=scene.budget)
    if misread(asked, {file.path: file.compression for file in report.files if file.records}):
        return RULED_OUT
    return _still_being_written(scene, report) or _damaged_files(scene, paths, report)


def _likeliest_first(scene: Scene, paths: list[str], match: Match) -> list[str]:
    """The error gives an offset but no file, and few files have a record that starts just there."""
    offset = match.number("offset") if "offset" in match else 0
    if not offset:
        return paths
    return sorted(paths, key=lambda path: scene.budget.spent or not _has_header_at(path, offset))


def _damaged_files(scene: Scene, paths: list[str], report: Report) -> Finding:
    from gpudoctor.causes.data.tfrecord_corrupt.readable_records import read_salvaged, skip_the_ends

    progress = f"Time ran out after {len(report.files)} of {count(len(paths), 'file')}." if report.unchecked else ""
    full_scan = scan_cell(scene.code, paths) if report.unchecked else None
    if not report.bad:
        intact = "Every file is intact now, so one may have been read while it was still being written."
        fixes = [read_salvaged(scene, report), full_scan] if report.unchecked else []
        return Finding(evidence=[progress or intact], fixes=fixes, settles=False)
    first, *others = report.bad
    readable = sum(file.records for file in report.files)
    totals = f"{len(report.bad)} of {count(len(report.files), 'file')} damaged; {count(readable, 'record')} readable."
    fixes = [skip_the_ends(scene, report), read_salvaged(scene, report)] if readable or report.unchecked else []
    return Finding(
        _fault(first),
        [*(f"{_fault(file)}." for file in others[:_MOST_SHOWN]), totals, progress],
        [*fixes, full_scan],
        probed=True,
        remedies=["Download or write the damaged files again, and keep any that is no TFRecord out of the pattern."],
    )


def _still_being_written(scene: Scene, report: Report) -> Finding | None:
    """A writer holds its last records in a buffer until it is closed."""
    code, cut = scene.code, {os.path.abspath(file.path): file.path for file in report.bad}
    for name, value in list(scene.namespace.items()):
        binding = code.binding(name) if is_a(value, "TFRecordWriter") else None
        if (
            binding is None
            or not isinstance(binding.node, ast.Assign)
            or any(code.history.mentioning(f"{name}.close("))
        ):
            continue
        paths = (code.value(call.argument("path", 0)) for call in binding.calls("TFRecordWriter"))
        if path := next((cut.get(os.path.abspath(path)) for path in paths if type(path) is str), None):
            fix = code.fix(f"Close `{name}` and run again", Insert(f"{name}.close()"), grade="exact")
            headline = f"`{path}` is cut short because `{name}` is still open, with the last records in its buffer"
            return Finding(headline, fixes=[fix], set_in=binding.location, probed=True)
    return None


def _has_header_at(path: str, offset: int) -> bool:
    from gpudoctor.scan.checksums import HEADER, is_header

    with suppress(OSError), open(path, "rb") as file:
        file.seek(offset)
        return is_header(file.read(HEADER), 0)
    return False


def _fault(file: FileReport) -> str:
    damage = file.damage[0]
    if damage.record is None:
        return f"`{file.path}` {damage.problem}"
    more = f", and {count(file.damage_count - 1, 'more place')}" if file.damage_count > 1 else ""
    return f"`{file.path}` is damaged in record {damage.record}, at byte {damage.offset} ({damage.problem}){more}"


def _corrupted(match: Match) -> str:
    if match.number("offset"):
        return f"A TFRecord file is damaged in the record at byte {match['offset']}; the error does not say which file"
    return "A file does not start with a record: it is damaged, is no TFRecord, or is compressed"


CAUSE = Cause(
    id="data.tfrecord-corrupt",
    summary="A TFRecord file is damaged or cut short, or is no TFRecord",
    explanation="Each record carries two checksums. TensorFlow stops at the first that fails, and names no file.",
    check="Run `%gpudoctor scan` on the files. It names the file, the record and the byte.",
    remedies=[
        "Find the file with `%gpudoctor scan PATH`, and download or write it again. Close a writer before reading.",
        "Make sure that the pattern matches only TFRecord files, and no checkpoint, label map or archive.",
        "To go on without the damaged records, read `gpudoctor.scan.salvage(files)`. `ignore_errors()` drops the rest "
        "of each damaged file, and after `batch()` it drops good records too.",
    ],
    is_narrow=True,
    signs=[
        Sign("corrupted record at {offset:int}", STRONG, _corrupted, when=lambda match: match.number("offset")),
        Sign("corrupted record at {offset:int}", LIKELY, _corrupted),
        Sign(
            "truncated record at {offset:int}",
            STRONG,
            "A TFRecord file is cut short in the record at byte {offset}: it was not fully written or copied",
        ),
        Sign("record size too large", STRONG),
        Sign(
            "inflate() failed with error {code:int}: {invalid|incorrect data check|incorrect length check}",
            STRONG,
            "A compressed TFRecord file is damaged",
        ),
        Sign("inflate() failed with error", LIKELY, "A file cannot be decompressed", gives_way=True),
        Sign("corrupted record at", LIKELY),
        Sign(
            "truncated record at",
            STRONG,
            "A TFRecord file is cut short: it was not fully written or copied",
            gives_way=True,
        ),
        Sign("DataLossError: …{corrupted|truncated} record", LIKELY),
    ],
    examine=_examine,
)
