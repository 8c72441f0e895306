"""While a fix runs finished statements again, stop their outside effects. Reading the source may miss one."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any, ClassVar, Literal

from gpudoctor.parse.frames import Frame
from gpudoctor.repair.patches import keras_classes, wrapped

Mode = Literal[
    "replay",  # it had finished, and may not train, run a command, use the network or change a file
    "rebuild",  # the same, but its training is passed over
    "redo",  # it had finished with a fault. It may train, and its checkpoints get new names
    "retry",  # it had failed. Only checkpoints are looked after
    "free",  # it has never run
]
COMMANDS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.forkpty"})
CHANGED_PATHS = {"os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2, "shutil.rmtree": 1}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_TRUNC
_GO_BETWEENS = sys.stdlib_module_names | {"IPython", "ipykernel", "pexpect", "ptyprocess", "google"}  # run commands
# What does not go through Python's own file functions: a module, the name in it, and the arguments that are changed.
_NATIVE = [
    ("tensorflow.python.lib.io._pywrap_file_io", "DeleteFile", slice(0, 1)),
    ("tensorflow.python.lib.io._pywrap_file_io", "DeleteRecursively", slice(0, 1)),
    ("tensorflow.python.lib.io._pywrap_file_io", "RenameFile", slice(0, 2)),
    ("tensorflow.python.lib.io._pywrap_file_io", "CopyFile", slice(1, 2)),
    ("tensorflow.python.lib.io._pywrap_file_io", "WritableFile", slice(0, 1)),
    ("tensorflow.io", "write_file", slice(0, 1)),
    ("tensorflow.io.TFRecordWriter", "__init__", slice(1, 2)),
    ("torch", "save", slice(1, 2)),
    ("cv2", "imwrite", slice(0, 1)),
    ("pyarrow.parquet.ParquetWriter", "__init__", slice(1, 2)),
]


class Stopped(BaseException):
    """The fix must not go on. The message completes "…, because". `except Exception` in a helper must not catch it."""


class Guard:
    active: ClassVar[Guard | None] = None
    _is_hooked: ClassVar[bool] = False
    _AGAIN: ClassVar[str] = " again"

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._own_files: set[str] = set()  # those that the fix has made
        self._thread = threading.get_ident()
        self._reason = ""

    @contextmanager
    def watching(self, mode: Mode) -> Iterator[None]:
        if mode in ("retry", "free"):
            yield
            return
        with self._on_guard(mode):
            yield

    @contextmanager
    def _on_guard(self, mode: Mode) -> Iterator[None]:
        if not Guard._is_hooked:  # a hook cannot be removed, so it is added only now, and idles between fixes
            sys.addaudithook(_audit)
            Guard._is_hooked = True
        with ExitStack() as stack:
            self._wrap_native_writers(stack)
            self._lock_databases(stack)
            if mode in ("replay", "rebuild"):
                self._wrap_training(stack, passes_over=mode == "rebuild")
            Guard.active = self
            try:
                yield
            except Exception as error:
                if "readonly database" in str(error):
                    raise Stopped(f"it would write to a database{self._AGAIN}") from None
                raise
            finally:
                Guard.active = None
        if self._reason:  # a bare `except` has swallowed it
            raise Stopped(self._reason)

    def _stop(self, reason: str) -> None:
        self._reason = reason
        raise Stopped(reason)

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        if threading.get_ident() != self._thread:
            return
        if event == "open" and arguments[2] & WRITING and not _is_a_folder(arguments[0]):
            self._check_path(arguments[0])
        elif event == "os.mkdir":
            self._note_if_new(arguments[0])
        elif event in CHANGED_PATHS:
            for path in arguments[: CHANGED_PATHS[event]]:
                self._check_path(path)
        elif event in COMMANDS and _is_asked_for(sys._getframe(2)):
            self._stop("it would run a command again")
        elif event == "socket.connect" and type(arguments[1]) is tuple:
            self._stop("it would use the network again")

    def _check_path(self, path: Any) -> None:
        if isinstance(path, str | bytes | os.PathLike) and not self._note_if_new(path):
            self._stop(f"it would change `{os.fsdecode(path)}` again")

    def _note_if_new(self, path: Any) -> bool:
        """Whether it is the fix's own, or Python's."""
        whole = os.path.abspath(os.fsdecode(path))
        if "://" in os.fsdecode(path):
            return False
        if not os.path.lexists(whole):
            self._own_files.add(whole)
        is_own = any(whole == own or whole.startswith(own + os.sep) for own in self._own_files)
        return is_own or whole == os.devnull or "__pycache__" in whole

    def _wrap_native_writers(self, stack: ExitStack) -> None:
        def checking(changed: slice) -> Callable[..., Any]:
            def call(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
                for path in arguments[changed]:
                    self._check_path(path)
                return original(*arguments, **options)

            return call

        def open_hdf5(
            original: Callable[..., Any], file: Any, name: Any, mode: str = "r", *rest: Any, **options: Any
        ) -> Any:
            if mode != "r":
                self._check_path(name)
            return original(file, name, mode, *rest, **options)

        def write_checkpoint(
            original: Callable[..., Any], checkpoint: Any, file_prefix: Any, *rest: Any, **options: Any
        ) -> Any:
            self._check_path(f"{file_prefix}.index")
            return original(checkpoint, file_prefix, *rest, **options)

        for owner, name, changed in _NATIVE:
            stack.enter_context(wrapped(owner, name, checking(changed)))
        stack.enter_context(wrapped("h5py.File", "__init__", open_hdf5))
        stack.enter_context(wrapped("tensorflow.train.Checkpoint", "_write", write_checkpoint))

    def _lock_databases(self, stack: ExitStack) -> None:
        sqlite = sys.modules.get("sqlite3")
        if sqlite is None:
            return

        def unlock(connection: Any) -> None:
            with suppress(sqlite.Error):
                connection.execute("PRAGMA query_only = OFF")

        def lock(connection: Any) -> Any:
            with suppress(sqlite.Error):
                if not connection.execute("PRAGMA query_only").fetchone()[0]:
                    connection.execute("PRAGMA query_only = ON")
                    stack.callback(unlock, connection)
            return connection

        own_modules = (vars(module) for module in list(sys.modules.values()) if is_users_module(module))
        for value in [value for names in [self._namespace, *own_modules] for value in list(names.values())]:
            if type(value) in (sqlite.Connection, sqlite.Cursor):
                lock(getattr(value, "connection", value))
        stack.enter_context(
            wrapped("sqlite3", "connect", lambda connect, *given, **options: lock(connect(*given, **options)))
        )

    def _wrap_training(self, stack: ExitStack, passes_over: bool) -> None:
        def fit(original: Callable[..., Any], model: Any, *arguments: Any, **options: Any) -> Any:
            if not passes_over:
                self._stop("it would train again")
            return sys.modules["keras"].callbacks.History()

        for model in keras_classes("Model"):
            stack.enter_context(wrapped(model, "fit", fit))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if Guard.active:
        Guard.active.see(event, arguments)


def _is_a_folder(path: Any) -> bool:
    """`tempfile` names the folder when it opens a new file in it."""
    return isinstance(path, str | bytes) and os.path.isdir(path)


def is_users_module(module: Any) -> bool:
    file = vars(module).get("__file__") if type(module) is type(sys) else None
    return type(file) is str and Frame(file).is_users


def _is_asked_for(frame: FrameType | None) -> bool:
    """Whether the user's own code runs the command. Libraries run some to find compilers and cores."""
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _GO_BETWEENS:
        frame = frame.f_back
    return frame is None or Frame(frame.f_code.co_filename).is_users
