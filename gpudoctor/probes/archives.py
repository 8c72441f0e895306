"""The TFRecord files inside a ZIP or tar archive."""

from __future__ import annotations

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from gpudoctor.core.budget import Budget
from gpudoctor.scan.compression import compression_of, starts_with_a_record
from gpudoctor.scan.paths import first_bytes

_HEAD = 4096


@dataclass(frozen=True)
class Archive:
    kind: str  # "ZIP" or "tar"
    records: dict[str, str]  # each TFRecord file in it, with its own compression
    complete: bool


def archive_at(path: str, budget: Budget) -> Archive | None:
    records: dict[str, str] = {}
    try:
        start = first_bytes(path)
        kind = "ZIP" if start.startswith(b"PK\x03\x04") else "tar"
        if starts_with_a_record(start):
            return None
        for name, head in _zip_heads(path) if kind == "ZIP" else _tar_heads(path):
            if budget.spent:
                return Archive(kind, records, False)
            if starts_with_a_record(head):
                records[name] = compression_of(head)
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError):
        return None
    return Archive(kind, dict(sorted(records.items())), True) if records else None


def _zip_heads(path: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                yield name, member.read(_HEAD)


def _tar_heads(path: str) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read(_HEAD)
