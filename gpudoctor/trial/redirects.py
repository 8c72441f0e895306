"""Send the file functions of Python and the libraries through an overlay."""

from __future__ import annotations

import errno
import glob
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from gpudoctor.repair.guard import WRITING, Stopped
from gpudoctor.repair.patches import wrapped
from gpudoctor.trial.overlay import Overlay

Call = Callable[..., Any]
_FILE_IO = "tensorflow.python.lib.io._pywrap_file_io"
_CHECKPOINT = "tensorflow.python.checkpoint.checkpoint"
_PATHLIB_KEEPS_FUNCTIONS = sys.version_info < (3, 11)  # its own references to `io.open` and those of `os`
# `open`, and the names under which modules have kept it.
_OPENERS = [
    ("builtins", "open"),
    ("io", "open"),
    ("IPython.core.interactiveshell", "io_open"),
    ("tokenize", "_builtin_open"),
    ("tarfile", "bltn_open"),
    ("bz2", "_builtin_open"),
]
# For each way to treat a path: the owner of a function, its name, and the position and keyword of the path.
_PATHS = {
    "read": [
        *(
            ("os", name, 0, "path")
            for name in ("stat", "lstat", "access", "readlink", "chdir", "listxattr", "getxattr")
        ),
        *((_FILE_IO, name, 0, "") for name in ("FileExists", "IsDirectory", "Stat", "BufferedInputStream")),
        ("tensorflow.io", "read_file", 0, "filename"),
        ("tensorflow.data.TFRecordDataset", "__init__", 1, "filenames"),
        ("numpy.lib._datasource", "open", 0, "path"),
        ("cv2", "imread", 0, "filename"),
    ],
    "write": [
        ("os", "symlink", 1, "dst"),
        ("tensorflow.io.TFRecordWriter", "__init__", 1, "path"),
        ("torch", "save", 1, "f"),
        ("cv2", "imwrite", 0, "filename"),
        ("pyarrow.parquet.ParquetWriter", "__init__", 1, "where"),
    ],
    "change": [("os", name, 0, "path") for name in ("chmod", "utime", "truncate", "setxattr")],
    "write under": [
        ("tensorflow.io", "write_file", 0, "filename"),
        ("tensorflow.python.saved_model.save", "save_and_return_nodes", 1, "export_dir"),
        ("tensorflow.python.ops.gen_summary_ops", "create_summary_file_writer", 1, "logdir"),
        ("tensorflow.data.Dataset", "cache", 1, "filename"),
        ("tensorflow.data.Dataset", "save", 1, "path"),
        ("tensorflow.data.Dataset", "snapshot", 1, "path"),
    ],
    "read under": [
        (f"{_CHECKPOINT}.TrackableSaver", "restore", 1, "save_path"),
        ("tensorflow.python.training.py_checkpoint_reader", "NewCheckpointReader", 0, "filepattern"),
        ("tensorflow.python.saved_model.load", "load_partial", 0, "export_dir"),
    ],
}


class Redirects:
    def __init__(self, overlay: Overlay) -> None:
        self.overlay = overlay
        self._stack = ExitStack()
        self._done: set[tuple[str, str]] = set()

    @contextmanager
    def in_place(self) -> Iterator[None]:
        with self._stack:
            self._stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
            self._stack.callback(setattr, sys, "dont_write_bytecode", sys.dont_write_bytecode)
            tempfile.tempdir, sys.dont_write_bytecode = tempfile.mkdtemp(dir=self.overlay.root), True
            self.catch_up()
            yield

    def catch_up(self) -> None:
        """Take in the libraries that have been imported since."""
        for owner, name, stand_in in self._stand_ins():
            if (owner, name) not in self._done and owner.partition(".")[0] in sys.modules:
                self._done.add((owner, name))
                wrapper = partial(self._call, stand_in)
                self._stack.enter_context(wrapped(owner, name, wrapper))
                if _PATHLIB_KEEPS_FUNCTIONS and owner == ("io" if name == "open" else "os"):
                    self._stack.enter_context(wrapped("pathlib._normal_accessor", name, wrapper))

    def _stand_ins(self) -> Iterator[tuple[str, str, Call]]:
        """The owner and name of each file function, with what is called in its place."""
        overlay = self.overlay
        ways: dict[str, Call] = {
            "read": overlay.to_read,
            "write": overlay.to_write,
            "change": partial(overlay.to_write, keeps_content=True),
            "write under": overlay.to_write_under,
            "read under": overlay.to_read_under,
        }
        for way, functions in _PATHS.items():
            for owner, name, position, keyword in functions:
                yield owner, name, partial(self._at_path, ways[way], position, keyword)
        yield from ((owner, name, self._open) for owner, name in _OPENERS)
        own: dict[Call, list[tuple[str, str]]] = {
            self._open_descriptor: [("os", "open")],
            self._open_hdf5: [("h5py.File", "__init__")],
            self._open_natively: [(_FILE_IO, "WritableFile")],
            self._save_checkpoint: [(f"{_CHECKPOINT}.TrackableSaver", "save")],
            self._make_folder: [("os", "mkdir")],
            self._make_folders: [(_FILE_IO, "CreateDir"), (_FILE_IO, "RecursivelyCreateDir")],
            self._remove: [("os", "remove"), ("os", "unlink"), ("os", "rmdir"), (_FILE_IO, "DeleteFile")],
            self._remove_tree: [("shutil", "rmtree"), (_FILE_IO, "DeleteRecursively")],
            self._move: [("os", "rename"), ("os", "replace"), (_FILE_IO, "RenameFile")],
            self._copy_natively: [(_FILE_IO, "CopyFile")],
            self._list: [("os", "listdir"), (_FILE_IO, "GetChildren")],
            self._scan: [("os", "scandir")],
            self._match: [(_FILE_IO, "GetMatchingFiles")],
        }
        yield from ((owner, name, stand_in) for stand_in, functions in own.items() for owner, name in functions)

    def _call(self, stand_in: Call, original: Call, *arguments: Any, **options: Any) -> Any:
        """A call that no stand-in understands goes through as it is, and meets the guard if it would write."""
        __tracebackhide__ = True
        is_relative = any(value is not None for name, value in options.items() if name.endswith("dir_fd"))
        if not self.overlay.applies or is_relative:
            return original(*arguments, **options)
        try:
            return stand_in(original, *arguments, **options)
        except OSError as error:
            if type(error.filename) is str:
                error.filename = self.overlay.as_seen(error.filename)
            raise

    def _at_path(
        self, way: Call, position: int, keyword: str, original: Call, /, *positional: Any, **options: Any
    ) -> Any:
        """Call the original with its path, which comes by this position or keyword, redirected in this way."""
        __tracebackhide__ = True
        arguments = list(positional)
        with self.overlay.bare():
            if keyword in options:
                options[keyword] = self._redirected(way, options[keyword])
            elif position < len(arguments):
                arguments[position] = self._redirected(way, arguments[position])
        return original(*arguments, **options)

    def _redirected(self, way: Call, path: Any) -> Any:
        if type(path) is list:
            return [self._redirected(way, one_path) for one_path in path]
        if _is_path(path):
            return way(path)
        if type(path).__name__ == "EagerTensor" and not path.shape:
            return self._redirected(way, path.numpy())
        if way == self.overlay.to_write_under and hasattr(path, "graph"):
            raise Stopped("it would write a file from inside a graph")
        return path

    def _for_mode(self, mode: str) -> Call:
        """The way to redirect a file that is opened in this mode."""
        if not set(mode) & set("wxa+-"):
            return self.overlay.to_read
        return partial(self.overlay.to_write, keeps_content=mode.strip("bt+") != "w")

    def _open(self, original: Call, file: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return self._at_path(self._for_mode(mode), 0, "", original, file, mode, *rest, **options)

    def _open_descriptor(self, original: Call, path: Any, flags: int, *rest: Any, **options: Any) -> Any:
        return self._at_path(self._for_mode("a" if flags & WRITING else "r"), 0, "", original, path, flags, *rest)

    def _open_hdf5(self, original: Call, file: Any, name: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return self._at_path(self._for_mode(mode or "r"), 1, "", original, file, name, mode, *rest, **options)

    def _open_natively(self, original: Call, path: Any, mode: Any) -> Any:
        return self._at_path(self._for_mode(os.fsdecode(mode)), 0, "", original, path, mode)

    def _save_checkpoint(self, original: Call, saver: Any, file_prefix: Any, *rest: Any, **options: Any) -> Any:
        """Its result goes into the index of checkpoints, so that must be the user's path."""
        saved = self._at_path(self.overlay.to_write_under, 1, "", original, saver, file_prefix, *rest, **options)
        is_numbered = bool(rest) or options.get("checkpoint_number") is not None
        return os.fspath(file_prefix) if _is_path(file_prefix) and not is_numbered else saved

    def _make_folder(self, original: Call, path: Any, mode: int = 0o777, **options: Any) -> None:
        with self.overlay.bare():
            if os.path.lexists(self.overlay.to_read(path)):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
            original(self.overlay.to_write(path), mode)

    def _make_folders(self, original: Call, path: Any) -> None:
        with self.overlay.bare():
            if os.fsdecode(path).startswith("ram://"):
                original(path)
            else:
                self.overlay.make_folders(path)

    def _remove(self, original: Call, path: Any, **options: Any) -> None:
        with self.overlay.bare():
            self.overlay.remove(path)

    def _remove_tree(self, original: Call, path: Any, ignore_errors: bool = False, *rest: Any, **options: Any) -> None:
        ignored = (OSError,) if ignore_errors else ()
        with self.overlay.bare(), suppress(*ignored):
            self.overlay.remove(path, is_tree=True)

    def _move(self, original: Call, src: Any, dst: Any, *rest: Any, **options: Any) -> None:
        with self.overlay.bare():
            self.overlay.move(src, dst)

    def _copy_natively(self, original: Call, source: Any, target: Any, overwrite: bool) -> None:
        with self.overlay.bare():
            original(self.overlay.to_read(source), self.overlay.to_write(target, not overwrite), overwrite)

    def _entries(self, folder: Any) -> list[Any] | None:
        with self.overlay.bare():
            names = self.overlay.entries(folder) if _is_path(folder) else None
        return [os.fsencode(name) for name in names] if names and isinstance(folder, bytes) else names

    def _list(self, original: Call, path: Any = ".") -> Any:
        names = self._entries(path)
        return self._at_path(self.overlay.to_read, 0, "", original, path) if names is None else names

    def _scan(self, original: Call, path: Any = ".") -> Any:
        names = self._entries(path)
        if names is None:
            return self._at_path(self.overlay.to_read, 0, "", original, path)
        return _Listing([_Entry(path, name) for name in names])

    def _match(self, original: Call, pattern: Any) -> Any:
        is_plain = "://" in os.fsdecode(pattern) or not self.overlay.written
        return original(pattern) if is_plain else glob.glob(pattern)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike) and bool(os.fspath(value))


class _Entry:
    """As `os.DirEntry`, but seen through the overlay."""

    def __init__(self, folder: Any, name: Any) -> None:
        self.name, self.path = name, os.path.join(folder, name)

    def __fspath__(self) -> Any:
        return self.path

    def is_dir(self, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self.path) and (follow_symlinks or not self.is_symlink())

    def is_file(self, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self.path) and (follow_symlinks or not self.is_symlink())

    def is_symlink(self) -> bool:
        return os.path.islink(self.path)

    def is_junction(self) -> bool:
        return False

    def stat(self, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path, follow_symlinks=follow_symlinks)


class _Listing(ExitStack):
    """As what `os.scandir` returns: an iterator that can be closed."""

    def __init__(self, entries: list[_Entry]) -> None:
        super().__init__()
        self._entries = iter(entries)

    def __iter__(self) -> _Listing:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)
