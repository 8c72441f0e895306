"""Copy what is readable out of damaged TFRecord files. TensorFlow itself gives up on a file at its first fault."""

from __future__ import annotations

import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gpudoctor.core.wording import count
from gpudoctor.scan.check import raise_if_out_of_reach
from gpudoctor.scan.compression import WINDOW_BITS, open_records
from gpudoctor.scan.paths import files_in, size_of
from gpudoctor.scan.report import FileReport
from gpudoctor.scan.run import scan_files
from gpudoctor.scan.tfrecord import BUFFER_SIZE, Walk

_copies: dict[tuple[FileReport, float, str | None], str] = {}  # a helper may ask for the same files many times


def salvage(paths: Any, folder: str | None = None) -> list[str]:
    """The TFRecord files that `paths` (a name, a glob, or several) stands for, all readable, in the same order.

    A damaged file is replaced by a copy of its readable records, with the same name and compression, in a new folder
    under `folder` (by default the temporary one). A file with none is left out. Each loss is printed.
    Raises OSError if a remote file cannot be read, since it may be sound.
    """
    paths = paths.numpy() if hasattr(paths, "numpy") else paths
    named = [paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths
    files = [file for path in named for file in files_in(os.fsdecode(path))]
    report = scan_files(list(dict.fromkeys(files)), "tfrecord")
    if not report.complete:
        raise KeyboardInterrupt
    copies = {file.path: _salvaged(file, folder) for file in report.bad}
    return [kept for path in files if (kept := copies.get(path, path))]


def losses(files: Iterable[FileReport]) -> str:
    """How many are lost: "2 records", or "at least 2 records" where damage hides how many there were."""
    files = list(files)
    is_exact = all(damage.one_record for file in files for damage in file.damage)
    return ("" if is_exact else "at least ") + count(sum(file.damage_count for file in files), "record")


def _salvaged(file: FileReport, folder: str | None) -> str:
    """The path of a copy of the file's readable records, or empty if it has none."""
    if not file.records:
        first = file.damage[0]
        raise_if_out_of_reach(file)
        print(f"{file.path}: left out, as {'it ' if first.record is None else ''}{first.problem}")
        return ""
    key = (file, os.path.getmtime(file.path) if os.path.exists(file.path) else size_of(file.path), folder)
    if not os.path.exists(_copies.get(key, "")):
        _copies[key] = _copy(file, folder)
    print(f"{file.path}: kept {count(file.records, 'record')} in {_copies[key]}, lost {losses([file])}")
    return _copies[key]


def _copy(file: FileReport, folder: str | None) -> str:
    if folder:
        os.makedirs(folder, exist_ok=True)
    source = Path(os.path.abspath(file.path))
    target = Path(tempfile.mkdtemp(prefix="salvaged-", dir=folder), source.parent.name, source.name)
    target.parent.mkdir(exist_ok=True)  # labels and counts are often read from these two names
    deflater = zlib.compressobj(wbits=WINDOW_BITS[file.compression]) if file.compression else None
    with target.open("xb") as out:
        for piece in _readable_bytes(file):
            out.write(deflater.compress(piece) if deflater else piece)
        out.write(deflater.flush() if deflater else b"")
    return str(target)


def _readable_bytes(file: FileReport) -> Iterator[bytes]:
    """The file without its damage. One stream looks ahead while the other is copied, so memory stays flat."""
    with open_records(file.path, file.compression) as ahead, open_records(file.path, file.compression) as stream:
        position = 0

        def read_to(end: int) -> Iterator[bytes]:
            nonlocal position
            while position < end and (piece := stream.read(min(end - position, BUFFER_SIZE))):
                position += len(piece)
                yield piece

        for damage in Walk(ahead, lambda count: None).damage():
            yield from read_to(damage.offset)
            if damage.end is None:
                return
            for _ in read_to(damage.end):
                pass
        yield from read_to(1 << 62)
