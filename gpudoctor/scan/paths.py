"""List and open files, locally or, for a path with a scheme such as gs://, through `tf.io.gfile`."""

from __future__ import annotations

import glob
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpudoctor.core.objects import loaded_tensorflow


class ScanError(ValueError):
    """A path that cannot be scanned."""


def is_remote(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", path) is not None


def files_in(path: str) -> list[str]:
    """The files that a file name, folder or glob stands for, sorted. Raises ScanError if there are none."""
    try:
        found = _remote_files(path) if is_remote(path) else _local_files(os.path.expanduser(path))
    except OSError as error:
        raise ScanError(f"{path} cannot be listed: {error}") from None
    if found:
        return sorted(found)
    if os.path.isdir(path):
        raise ScanError(f"The folder {path} holds no files.")
    raise ScanError(f"No file matches {path}." if glob.has_magic(path) else f"{path} does not exist.")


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
    matches = [path] if os.path.lexists(path) else glob.glob(path, recursive=True)
    seen: set[str] = set()
    return [file for match in matches for file in (_walk(match, seen) if os.path.isdir(match) else [match])]


def _walk(top: str, seen: set[str]) -> Iterator[str]:
    for folder, folders, names in os.walk(top, followlinks=True, onerror=_raise):
        if os.path.realpath(folder) in seen:  # a link back up the tree
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        yield from (os.path.join(folder, name) for name in names)


def _raise(error: OSError) -> None:
    raise error


def _remote_files(path: str) -> list[str]:
    if loaded_tensorflow() is None:
        raise ScanError(f"{path} is read through TensorFlow. Run `import tensorflow` first.")
    found: list[str] = []
    with _gfile() as gfile:
        for match in gfile.glob(path) if glob.has_magic(path) else [path] * gfile.exists(path):
            if gfile.isdir(match):
                found += [f"{folder.rstrip('/')}/{name}" for folder, _, names in gfile.walk(match) for name in names]
            else:
                found.append(match)
    return found


@contextmanager
def _gfile() -> Iterator[Any]:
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
