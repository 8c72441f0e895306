"""List and open files, locally or, for a path with a scheme such as gs://, through `tf.io.gfile`."""

from __future__ import annotations

import glob
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from gpudoctor.core.objects import loaded_tensorflow

_ANY_DEPTH = re.compile(r"(?<![^/\\])\*\*(?:[/\\]+|$)")


class ScanError(ValueError):
    """A path that cannot be scanned."""


def is_remote(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", path) is not None


def files_in(path: str) -> list[str]:
    """The files that a file name, folder or glob stands for, sorted. Raises ScanError if there are none."""
    try:
        files = _remote_files(path) if is_remote(path) else _local_files(os.path.expanduser(path))
    except OSError as error:
        raise ScanError(f"{path} cannot be listed: {error}") from None
    if files:
        return sorted(files)
    if os.path.isdir(path):
        raise ScanError(f"The folder {path} holds no files.")
    raise ScanError(f"No file matches {path}." if glob.has_magic(path) else f"{path} does not exist.")


def each_once(files: Iterable[str]) -> list[str]:
    """Each file under its first name, however many ways its folder is spelt."""
    real_folder = cache(os.path.realpath)
    first_names: dict[str, str] = {}
    for file in files:
        folder, name = os.path.split(file)
        place = file if is_remote(file) else os.path.normcase(os.path.join(real_folder(folder), name))
        first_names.setdefault(place, file)
    return list(first_names.values())


def size_of(path: str) -> int:
    try:
        if not is_remote(path):
            return os.path.getsize(path)
        with _gfile() as gfile:
            return int(gfile.stat(path).length)
    except OSError:  # opening it will say why
        return 0


def open_binary(path: str) -> io.RawIOBase:
    if is_remote(path):
        return _RemoteFile(path)
    if os.path.exists(path) and not os.path.isfile(path):  # opening a pipe would block
        raise OSError("it is not a regular file")
    return io.FileIO(path)


def first_bytes(path: str, count: int = 4096) -> bytes:
    with open_binary(path) as file:
        return file.read(count) or b""


def _local_files(path: str) -> list[str]:
    files: list[str] = []
    seen: set[str] = set()
    for match in [path] if os.path.lexists(path) else _glob(path):
        if os.path.isdir(match):
            files += [os.path.join(folder, name) for folder, _, names in _walk(match, seen, _raise) for name in names]
        else:
            files.append(match)
    return list(dict.fromkeys(files))


def _glob(pattern: str) -> Iterator[str]:
    """As `glob.glob(pattern, recursive=True)`, whose `**` goes round and round a loop of links."""
    above, *below = _ANY_DEPTH.split(pattern, maxsplit=1)
    if not any(below):  # a folder that matches is searched to any depth anyway
        yield from glob.glob(above or "*")
        return
    seen: set[str] = set()
    for top in glob.glob(above or os.curdir):
        for folder, subfolders, _ in _walk(top, seen):
            subfolders[:] = [name for name in subfolders if not name.startswith(".")]
            inside = os.path.join(glob.escape(folder), below[0])
            yield from _glob(inside if above else inside.removeprefix(os.curdir + os.sep))


def _walk(
    top: str, seen: set[str], on_error: Callable[[OSError], None] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, through links, but into no folder twice and never back up the tree."""
    above_top = set(Path(os.path.realpath(top)).parents)
    for folder, subfolders, names in os.walk(top, followlinks=True, onerror=on_error):
        real = os.path.realpath(folder)
        if real in seen or Path(real) in above_top:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort(key=lambda name: (os.path.islink(os.path.join(folder, name)), name))  # real names first
        yield folder, subfolders, names


def _raise(error: OSError) -> None:
    raise error


def _remote_files(path: str) -> list[str]:
    if loaded_tensorflow() is None:
        raise ScanError(f"{path} is read through TensorFlow. Run `import tensorflow` first.")
    files: list[str] = []
    with _gfile() as gfile:
        if not glob.has_magic(path) and not gfile.exists(path):
            return []
        for match in gfile.glob(path) if glob.has_magic(path) else [path]:
            if gfile.isdir(match):
                files += [f"{folder.rstrip('/')}/{name}" for folder, _, names in gfile.walk(match) for name in names]
            else:
                files.append(match)
    return files


@contextmanager
def _gfile() -> Iterator[Any]:
    """`tf.io.gfile`, with its errors turned into `OSError`."""
    tf = loaded_tensorflow()
    if tf is None:
        raise OSError("TensorFlow is not loaded")
    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        raise OSError(error.message) from None


class _RemoteFile(io.RawIOBase):
    def __init__(self, path: str) -> None:
        with _gfile() as gfile:
            self._file = gfile.GFile(path, "rb")

    def readinto(self, buffer: Any) -> int:
        with _gfile():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        with _gfile():
            return bytes(self._file.read())
