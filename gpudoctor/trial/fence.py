"""Stop a trial at an effect that the overlay cannot take."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gpudoctor.parse.frames import Frame
from gpudoctor.repair.guard import CHANGED_PATHS, COMMANDS, WRITING, Guard, Mode, Stopped
from gpudoctor.repair.patches import wrapped
from gpudoctor.trial.overlay import Overlay
from gpudoctor.trial.snapshot import Snapshot

_EVENT_STARTS = ("open", "os.", "s")  # a quick first test; "s" is for shutil, socket, sqlite3 and subprocess
# With the number of their first arguments that are paths.
_PATH_EVENTS = {**CHANGED_PATHS, "os.mkdir": 1, "os.link": 2, "os.chmod": 1, "os.chown": 1, "os.utime": 1}
_NETWORK = frozenset({"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"})
_ONLY_ASK = frozenset({"uname", "ldconfig", "lscpu", "sysctl", "fc-list", "file"})  # libraries run these
# What writes from native code, or sets what cannot be set back, with words for it.
_REFUSED = {
    "start other processes": [
        ("multiprocessing.process.BaseProcess", "start"),
        ("joblib.externals.loky.process_executor.ProcessPoolExecutor", "submit"),
    ],
    "write a file that cannot be redirected": [
        *(("tensorflow.raw_ops", name) for name in ("WriteFile", "Save", "SaveV2")),
        ("tensorflow.data.experimental.TFRecordWriter", "write"),
        ("tensorflow.profiler.experimental", "start"),
        ("cv2", "VideoWriter"),
        ("pyarrow.feather", "write_feather"),
        ("xgboost.Booster", "save_model"),
        ("lightgbm.Booster", "save_model"),
        ("catboost.CatBoost", "_fit"),
    ],
    "change how TensorFlow runs": [
        ("tensorflow.config.experimental", "enable_op_determinism"),
        ("tensorflow.config.optimizer", "set_jit"),
        ("tensorflow.config", "set_visible_devices"),
        ("tensorflow.compat.v1", "disable_eager_execution"),
        ("tensorflow.compat.v1", "disable_v2_behavior"),
        ("tensorflow.data.experimental", "enable_debug_mode"),
    ],
    "wait for input": [("builtins", "input"), ("getpass", "getpass")],
    "end the kernel": [("os", "_exit"), ("os", "abort")],
}


class Fence(Guard):
    """The guard of a trial: it lets through only what the overlay has redirected."""

    _AGAIN = ""

    def __init__(self, snapshot: Snapshot, overlay: Overlay) -> None:
        kinds = (getattr(sys.modules.get("sqlite3"), name, None) for name in ("Connection", "Cursor"))
        super().__init__({str(id(value)): value for kind in kinds for value in snapshot.of_type(kind)})
        self._overlay = overlay

    @contextmanager
    def watching(self, mode: Mode) -> Iterator[None]:
        try:
            with self._on_guard(mode):
                yield
        except Exception as error:
            # TensorFlow turns what is raised in a pipeline's thread into an error of its own.
            if reason := self._reason or self._reason_behind(error):
                raise Stopped(reason) from None
            raise

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not event.startswith(_EVENT_STARTS) or not self._overlay.applies:
            return
        if event == "open":
            self._check_open(arguments[0], bool(arguments[2] & WRITING))
        elif event in _PATH_EVENTS:
            for path in arguments[: _PATH_EVENTS[event]]:
                self._check_path(path)
        elif event == "os.symlink":
            self._check_path(arguments[1])
        elif event in COMMANDS and not _only_asks(event, arguments):
            self._stop("it would run a command")
        elif _reaches_another_process(event, arguments):
            self._stop("it would start or signal another process")
        elif event in _NETWORK:
            self._stop("it would use the network")
        elif event == "sqlite3.connect" and self._is_a_new_database(arguments[0]):
            self._stop("it would make a database")

    def _is_a_new_database(self, path: Any) -> bool:
        with self._overlay.bare():
            return path not in ("", ":memory:") and not os.path.exists(path)

    def _check_open(self, path: Any, writes: bool) -> None:
        if writes:
            self._check_path(path)
        elif isinstance(path, str | bytes | os.PathLike):
            with self._overlay.bare():
                is_stale = self._overlay.to_read(path) is not path
            if is_stale:
                self._stop(f"it reads `{os.fsdecode(path)}` back in a way that cannot be redirected")

    def _check_path(self, path: Any) -> None:
        with self._overlay.bare():
            is_safe = not isinstance(path, str | bytes | os.PathLike) or self._overlay.is_own(path)
        if not is_safe:
            self._stop(f"it would change `{os.fsdecode(path)}` in a way that cannot be redirected")

    def _wrap_native_writers(self, stack: ExitStack) -> None:
        def refusing(deed: str) -> Callable[..., Any]:
            def call(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
                if self._overlay.applies:
                    self._stop(f"it would {deed}")
                return original(*arguments, **options)

            return call

        def start(original: Callable[..., Any], thread: Any) -> Any:
            # The user's own may outlive the trial. A library waits for those that it starts.
            if self._overlay.applies and Frame(sys._getframe(2).f_code.co_filename).is_users:
                self._stop("it would start a thread")
            return original(thread)

        def pass_over(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            return None if self._overlay.applies else original(*arguments, **options)

        # A log file is open already, and a new handler would outlive the trial's folder.
        stack.enter_context(wrapped("logging.Handler", "handle", pass_over))
        stack.enter_context(wrapped("logging.Logger", "addHandler", pass_over))
        stack.enter_context(wrapped("threading.Thread", "start", start))
        for deed, functions in _REFUSED.items():
            for owner, name in functions:
                stack.enter_context(wrapped(owner, name, refusing(deed)))

    def _reason_behind(self, error: Exception) -> str:
        """Why the trial must stop, if this is an error that the real run would not have."""
        message = str(error)
        if isinstance(error, ValueError) and "read-only" in message:
            return "it would change an array that is too large to copy, or lies in a file"
        if type(error).__name__ in ("NotFoundError", "FileNotFoundError"):
            with self._overlay.bare():
                for name in map(os.path.basename, self._overlay.files()):
                    if f"{name};" in message:  # as TensorFlow's ops say it
                        return f"it reads `{name}` back in a way that cannot be redirected"
        return ""


def _reaches_another_process(event: str, arguments: tuple[Any, ...]) -> bool:
    return event in ("os.fork", "os.killpg") or (event == "os.kill" and arguments[0] != os.getpid())


def _only_asks(event: str, arguments: tuple[Any, ...]) -> bool:
    """Whether it is a library that asks the system about itself."""
    files = (Frame(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(sys._getframe(3)))
    caller = next((file for file in files if not file.file.endswith("subprocess.py")), Frame())
    is_known = event in ("subprocess.Popen", "os.posix_spawn") and os.path.basename(str(arguments[0])) in _ONLY_ASK
    return is_known and not caller.is_users
