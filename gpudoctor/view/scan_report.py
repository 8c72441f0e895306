"""What a scan found, as plain text."""

from __future__ import annotations

from collections import Counter

from gpudoctor.core import wording
from gpudoctor.core.printable import spelt_out
from gpudoctor.scan.report import Damage, FileReport, Report

_NOUNS = {"tfrecord": "TFRecord file", "image": "image", "audio": "WAV file"}
_MOST_A_FILE = 10


def report_text(report: Report) -> str:
    lines = [line for file in report.bad for line in _file_lines(file)]
    return "\n".join([*map(spelt_out, lines), *[""] * bool(lines), *_summary(report)])


def _file_lines(file: FileReport) -> list[str]:
    first = file.damage[0]
    if first.record is None:
        return [f"✖ {file.path} {first.problem}" + (f" (byte {first.offset})" if first.offset else "")]
    compressed = f" ({file.compression}; offsets count decompressed bytes)" if file.compression else ""
    lines = [f"✖ {file.path}: {wording.count(file.records, 'readable record')}{compressed}"]
    lines += map(_damage_line, file.damage[:_MOST_A_FILE])
    if file.damage_count > _MOST_A_FILE:
        lines.append(f"    and {wording.count(file.damage_count - _MOST_A_FILE, 'more damaged place')}")
    return lines


def _damage_line(damage: Damage) -> str:
    resumed = "" if damage.end is None or damage.one_record else f"; readable again from byte {damage.end}"
    return f"    record {damage.record} at byte {damage.offset}: {damage.problem}{resumed}"


def _summary(report: Report) -> list[str]:
    lines = [_totals(report)]
    used = Counter(file.compression or "none" for file in report.files if file.records)
    if used.keys() - {"none"}:
        lines.append(f"Compression: {wording.listing(f'{name} ({count})' for name, count in used.most_common())}.")
    if empty := [file.path for file in report.files if file.kind == "tfrecord" and file.ok and not file.records]:
        lines.append(spelt_out(f"No records in {wording.listing(empty)}."))
    if report.skipped:
        lines.append(f"Skipped {wording.count(report.skipped, 'file')} of other kinds.")
    if report.unchecked:
        lines.append(f"Interrupted with {wording.count(report.unchecked, 'file')} still to check.")
    return lines


def _totals(report: Report) -> str:
    kinds = Counter(file.kind for file in report.files)
    checked = wording.listing(wording.count(count, _NOUNS[kind]) for kind, count in kinds.items()) or "no file"
    amounts = [wording.size(sum(file.size for file in report.files))]
    if kinds["tfrecord"]:
        amounts.insert(0, wording.count(sum(file.records for file in report.files), "readable record"))
    verdict = wording.count(len(report.bad), "bad file") if report.bad else "no damage"
    return f"Checked {checked} ({', '.join(amounts)}) in {report.seconds:.1f} s: {verdict}."
