"""A record is damaged, or the file is cut short or is no TFRecord."""

from __future__ import annotations

import ast
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.data.shared.file_fixes import first_argument, scan_cell, skip_errors, with_preamble
from gpudoctor.causes.data.shared.readers import listings, readers, spreading_call
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import count, names
from gpudoctor.source.changes import Insert

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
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
    if archived := search_archives(scene, list(asked)):
        return archived
    if misread(asked, stored_compressions(scene, list(asked)[:8])):
        return RULED_OUT
    offset = match.number("offset") if "offset" in match else 0
    paths = sorted(asked, key=lambda path: not (offset and not scene.budget.spent and _has_header_at(path, offset)))
    report = scan_files(paths, "tfrecord", budget=scene.budget)
    if misread(asked, {file.path: file.compression for file in report.files if file.records}):
        return RULED_OUT
    progress = f"Time ran out after {len(report.files)} of {count(len(paths), 'file')}." if report.unchecked else ""
    full_scan = scan_cell(scene.code, list(asked)) if report.unchecked else None
    if not report.bad:
        intact = "Every file is intact now, so one may have been read while it was still being written."
        fixes = [_salvage(scene, report), full_scan] if progress else []
        return Finding(evidence=[progress or intact], fixes=fixes, settles=False)
    first, *others = report.bad
    if finding := _still_being_written(scene, report):
        return finding
    readable = sum(file.records for file in report.files)
    totals = f"{len(report.bad)} of {count(len(report.files), 'file')} damaged; {count(readable, 'record')} readable."
    fixes = [_skip_the_ends(scene, report), _salvage(scene, report)] if readable or progress else []
    evidence = [*(f"{_fault(file)}." for file in others[:_MOST_SHOWN]), totals, progress]
    return Finding(
        _fault(first),
        evidence,
        [*fixes, full_scan],
        probed=True,
        remedies=["Download or write the damaged files again, and keep any that is no TFRecord out of the pattern."],
    )


def _still_being_written(scene: Scene, report: Report) -> Finding | None:
    """A writer holds its last records in a buffer until it is closed."""
    code, cut = scene.code, {os.path.abspath(file.path): file.path for file in report.bad}
    for name, value in list(scene.namespace.items()):
        made = code.binding(name) if is_a(value, "TFRecordWriter") else None
        if made is None or not isinstance(made.node, ast.Assign) or any(code.history.mentioning(f"{name}.close(")):
            continue
        paths = (code.value(call.argument("path", 0)) for call in made.calls("TFRecordWriter"))
        if path := next((cut.get(os.path.abspath(path)) for path in paths if type(path) is str), None):
            fix = code.fix(f"Close `{name}` and run again", Insert(f"{name}.close()"), grade="exact")
            headline = f"`{path}` is cut short because `{name}` is still open, with the last records in its buffer"
            return Finding(headline, fixes=[fix], set_in=made.location, probed=True)
    return None


def _has_header_at(path: str, offset: int) -> bool:
    """The error gives an offset but no file. Few files have a record that starts just there, so check those first."""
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


def _skip_the_ends(scene: Scene, report: Report) -> Fix | None:
    """After an error TensorFlow goes on with the next file, which loses nothing if only the files' ends are damaged."""
    if report.unchecked or not all("cut short" in damage.problem for file in report.bad for damage in file.damage):
        return None
    steps = [spreading_call(scene.code, reader) or reader for reader in readers(scene.code)]
    cut = names(file.path for file in report.bad)
    return scene.code.fix(
        "Read each file up to where it is cut, and run again",
        skip_errors(steps),
        consequences=[f"drops {count(len(report.bad), 'unfinished record')}, at the end of {cut}"],
        grade="exact",
    )


def _salvage(scene: Scene, report: Report) -> Fix | None:
    from gpudoctor.scan.salvage import losses, salvage

    code = scene.code
    name = "salvage" if scene.namespace.get("salvage") is salvage else code.new_name("salvage")
    calls = [
        call
        for reader in readers(code)
        for call in listings(code, reader) or [reader] * (not spreading_call(code, reader))
    ]
    given = dict.fromkeys(filter(None, map(first_argument, calls)))
    preamble = (
        "# TensorFlow gives up on a file at its first fault. This copies every readable record out of a damaged one.\n"
        f"from gpudoctor.scan import salvage{'' if name == 'salvage' else f' as {name}'}"
    )
    damaged, useless = (
        [file_report for file_report in report.bad if file_report.records],
        [file_report.path for file_report in report.bad if not file_report.records],
    )
    consequences = [
        f"drops {losses(damaged)} that cannot be read" if damaged else "",
        f"leaves out {names(useless)}" if useless else "",
        "checks the remaining files, and prints each record that it drops" if report.unchecked else "",
        "writes copies to the temporary folder; the originals stay as they are" if damaged or report.unchecked else "",
    ]
    return code.fix(
        "Keep every readable record and run again",
        with_preamble(preamble, [change for site in given for change in site.wrap(f"{name}(", ")")]),
        consequences=list(filter(None, consequences)),
    )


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
