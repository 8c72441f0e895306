"""A temporary folder that lies over the disk: what is written goes there, and is found there again."""

from __future__ import annotations

import errno
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gpudoctor.repair.guard import Stopped

_LARGEST_COPY = 1 << 30
_NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "ram://")


class Overlay:
    """Gives each real path a *shadow* in the temporary folder.

    Its methods take a path as the user wrote it, and must be called under `bare`.
    """

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.written: dict[str, None] = {}  # the real paths, in order
        self._removed: set[str] = set()
        self._is_used = False
        self._local = threading.local()
        # Threads that TensorFlow starts may serve the trial, although they were there before it.
        others = (thread for thread in threading.enumerate() if type(thread).__name__ != "_DummyThread")
        self._other_threads = {thread.ident for thread in others} - {threading.get_ident()}

    @property
    def applies(self) -> bool:
        """Whether to redirect this call: not for a thread that was at work before the trial, nor under `bare`."""
        return threading.get_ident() not in self._other_threads and not getattr(self._local, "is_bare", False)

    @contextmanager
    def bare(self) -> Iterator[None]:
        """Let this thread see the real disk."""
        before, self._local.is_bare = getattr(self._local, "is_bare", False), True
        try:
            yield
        finally:
            self._local.is_bare = before

    def is_own(self, path: Any) -> bool:
        """Whether writing there changes nothing of the user's."""
        name = os.fsdecode(path)
        return name.startswith(_NOT_FILES) or _is_within(os.path.realpath(name), self.root)

    def to_read(self, path: Any) -> Any:
        """The path to read in place of this one. A folder that is in both places is read in the real one."""
        if not self._is_used or self._is_out_of_reach(path):
            return path
        real, shadow = self._places(path)
        if self._is_removed(real) or (os.path.lexists(shadow) and not os.path.isdir(real)):
            return _spelt_like(path, shadow)
        return path

    def to_write(self, path: Any, keeps_content: bool = False) -> Any:
        """The path to write in place of this one. With `keeps_content`, it starts as a copy of the real file."""
        if _has_a_scheme(path) and not self.is_own(path):
            raise Stopped(f"it would write to `{os.fsdecode(path)}`")
        if self.is_own(path):
            return path
        real, shadow = self._places(path)
        self._is_used = True
        if os.path.isdir(self.to_read(os.path.dirname(real))):  # or else it fails, as the real write would
            os.makedirs(os.path.dirname(shadow), exist_ok=True)
        if not os.path.lexists(shadow) and not self._is_removed(real):
            if os.path.isdir(real):
                os.mkdir(shadow)
            elif keeps_content and os.path.exists(real):
                self._copy_up(real, shadow)
        self.written[real] = None
        return _spelt_like(path, shadow)

    def to_write_under(self, prefix: Any) -> Any:
        """As `to_write`, for a writer that makes the folders it needs."""
        if not _has_a_scheme(prefix):
            self.make_folders(os.path.dirname(os.path.abspath(os.fsdecode(prefix))))
        return self.to_write(prefix)

    def to_read_under(self, prefix: Any) -> Any:
        """For a reader of a folder, or of files that share the start of their names, if the trial wrote those."""
        if self._is_out_of_reach(prefix):
            return prefix
        real, shadow = self._places(prefix)
        return _spelt_like(prefix, shadow) if real in self.written else prefix

    def make_folders(self, path: Any) -> None:
        if not os.path.isdir(self.to_read(path)):
            os.makedirs(self.to_write(path), exist_ok=True)

    def remove(self, path: Any, is_tree: bool = False) -> None:
        if _has_a_scheme(path):
            raise Stopped(f"it would delete `{os.fsdecode(path)}`")
        seen = self.to_read(path)
        if not os.path.lexists(seen):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        whole = os.path.abspath(os.fsdecode(path))
        real = os.path.join(os.path.realpath(os.path.dirname(whole)), os.path.basename(whole))  # not a link's target
        shadow = real if _is_within(real, self.root) else self._shadow(real)
        self._is_used = True
        if shadow != real:
            self._removed.add(real)
        if os.path.isdir(shadow) and not os.path.islink(shadow):
            (shutil.rmtree if is_tree else os.rmdir)(shadow)
        elif os.path.lexists(shadow):
            os.remove(shadow)

    def move(self, source: Any, target: Any) -> None:
        if _has_a_scheme(source) or _has_a_scheme(target):
            raise Stopped(f"it would move `{os.fsdecode(source)}` to `{os.fsdecode(target)}`")
        seen = self.to_read(source)
        if os.path.isdir(seen) and not self.is_own(seen):
            raise Stopped(f"it would move the folder `{os.fsdecode(source)}`")
        if self._places(source) != self._places(target):
            os.replace(self.to_write(source, keeps_content=True), self.to_write(target))
            self._removed.add(self._places(source)[0])

    def entries(self, folder: Any) -> list[str] | None:
        """The names in a folder, or None if the trial has left it as it is."""
        if not self._is_used or self._is_out_of_reach(folder):
            return None
        real, shadow = self._places(folder)
        if not os.path.isdir(shadow) and not any(os.path.dirname(removed) == real for removed in self._removed):
            return None
        before = os.listdir(real) if os.path.isdir(real) else []
        kept = [name for name in before if not self._is_removed(os.path.join(real, name))]
        return list(dict.fromkeys([*kept, *(os.listdir(shadow) if os.path.isdir(shadow) else ())]))

    def files(self) -> dict[str, int]:
        """The size of each file that the trial has left, by its real path."""
        top = self._shadow(os.sep)
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
        return {os.sep + os.path.relpath(path, top): os.lstat(path).st_size for path in paths}

    def as_seen(self, text: str) -> str:
        """A message, with the user's paths in place of the trial's."""
        return text.replace(self._shadow(os.getcwd()) + os.sep, "").replace(self._shadow(os.sep), os.sep)

    def _is_out_of_reach(self, path: Any) -> bool:
        return _has_a_scheme(path) or _is_within(os.path.abspath(os.fsdecode(path)), self.root)

    def _places(self, path: Any) -> tuple[str, str]:
        """The real path and its shadow."""
        real = os.path.realpath(os.fsdecode(path))
        return real, self._shadow(real)

    def _shadow(self, real: str) -> str:
        drive, rest = os.path.splitdrive(real)
        return os.path.join(self.root, "disk" + "".join(filter(str.isalnum, drive)), rest.lstrip(os.sep))

    def _is_removed(self, real: str) -> bool:
        return any(_is_within(real, removed) for removed in self._removed)

    def _copy_up(self, real: str, shadow: str) -> None:
        if not os.path.isfile(real) or os.path.getsize(real) > _LARGEST_COPY:
            raise Stopped(f"it would change `{real}`, of which no copy can be made")
        shutil.copy2(real, shadow)


def _has_a_scheme(path: Any) -> bool:
    return "://" in os.fsdecode(path)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def _spelt_like(original: Any, path: str) -> str | bytes:
    """The path as bytes, or with a separator at its end, if the original is so."""
    ending = os.sep if os.fsdecode(original).endswith(os.sep) and not path.endswith(os.sep) else ""
    return os.fsencode(path + ending) if isinstance(original, bytes) else path + ending
