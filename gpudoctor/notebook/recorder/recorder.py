"""Tells the helper what the kernel is doing, and gets the native log and the GPUs' load from it."""

from __future__ import annotations

import atexit
import hashlib
import os
import sys
import threading
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from gpudoctor.notebook.recorder import records

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from gpudoctor.notebook.recorder.link import Link

_SAMPLE_EVERY = 0.5
_AFTER_THE_LOAD = 0.03  # the first sample imports modules, which would slow `%load_ext`
_FRAMEWORKS = ("tensorflow", "jax", "torch")
_LONGEST_CELL = 20_000
_MOST_FRAMES = 60
_WAIT_BETWEEN_CELLS = 0.2
_WAIT_FOR_LOG = 2.0


class Recorder:
    """It does nothing on Windows, nor in a terminal, where fd 2 must stay the terminal and last words stay in view."""

    _running: ClassVar[Recorder | None] = None

    def __init__(self, shell: InteractiveShell) -> None:
        self._shell = shell
        self._link: Link | None = None
        self._cell_thread: int | None = None
        self._nvml_path: list[str] | None = None  # with which the helper has been told to sample the GPUs
        self._nvml_timer: threading.Timer | None = None

    def start(self, *, native_log: bool, crash_record: bool) -> None:
        # NVML's process is started ahead of the first card, but after the load, which it would slow.
        self._nvml_timer = threading.Timer(_SAMPLE_EVERY, _start_nvml)
        self._nvml_timer.daemon = True
        self._nvml_timer.start()
        if not self._can_record or not (native_log or crash_record):
            return
        from gpudoctor.notebook.recorder.link import Link

        try:
            self._link = Link(capture_log=native_log, trace_faults=crash_record)
        except OSError:
            return
        Recorder._running = self
        self._stopped = threading.Event()
        self._link.tell(path=records.path_for(_folder(), self._owners(), os.getpid()) if crash_record else None)
        self._shell.observe(self._expect_exit, "exit_now")
        atexit.register(self.stop)
        threading.Thread(target=self._sample, args=(self._link, self._stopped), name="gpudoctor", daemon=True).start()

    def stop(self) -> None:
        if self._nvml_timer:
            self._nvml_timer.cancel()
            self._nvml_timer.join(_WAIT_FOR_LOG)
        if nvml := sys.modules.get("gpudoctor.system.nvml"):
            nvml.stop()
        link, self._link, self._nvml_path = self._link, None, None
        if link:
            Recorder._running = None
            self._stopped.set()
            atexit.unregister(self.stop)
            self._shell.unobserve(self._expect_exit, "exit_now")
            link.keep_running()
            link.catch_up(_WAIT_BETWEEN_CELLS)
            link.tell(path=None, unloaded=True)
            link.close()

    def cell_started(self, number: int, source: str) -> None:
        if self._link:
            self._link.catch_up(_WAIT_BETWEEN_CELLS)
            self._link.tell(now=False, cell={"number": number, "source": source[:_LONGEST_CELL]}, stack=[])
            self._cell_thread = threading.get_ident()

    def cell_ended(self) -> None:
        if self._link:
            self._cell_thread = None
            self._link.catch_up(_WAIT_BETWEEN_CELLS)
            self._link.tell(now=False, cell=None)

    def read_log(self) -> tuple[str, str]:
        """What native code has logged in this cell, and one line of each kind from earlier cells."""
        this_cell, earlier = (self._link and self._link.ask(_WAIT_FOR_LOG, "log")) or ("", "")
        return this_cell, earlier

    def gpu_utilisation(self) -> float | None:
        """The mean utilisation, 0 to 100, of the busiest GPU over the running cell, or between cells the last one.

        None without a GPU or a helper, and for a cell that ended before the first sample, within half a second.
        """
        answer = self._link.ask(_WAIT_BETWEEN_CELLS, "utilisation") if self._link and self._nvml_path else []
        return answer[0] if answer else None

    def take_crashes(self) -> list[records.Record]:
        return records.take(_folder(), self._owners()) if self._can_record else []

    @property
    def _can_record(self) -> bool:
        return os.name == "posix" and getattr(self._shell, "kernel", None) is not None

    def _owners(self) -> list[str]:
        """A restart keeps the connection file. A new kernel for the same notebook keeps its path, if we are told it."""
        application = getattr(self._shell, "kernel").parent  # noqa: B009
        names = (
            getattr(application, "connection_file", None),
            self._shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME"),
        )
        return [hashlib.sha256(os.fsencode(name)).hexdigest()[:16] for name in names if name and type(name) is str]

    def _expect_exit(self, change: Any) -> None:
        """A shutdown has been asked for. A busy kernel is then killed, which is no crash."""
        if change["new"] and self._link:
            self._link.tell(path=None)

    def _sample(self, link: Link, stopped: threading.Event) -> None:
        """A kill leaves no trace of its own, so note the line and the memory as we go."""
        stopped.wait(_AFTER_THE_LOAD)
        while link.is_open and not stopped.is_set():
            link.keep_running()
            with suppress(Exception):
                from gpudoctor.system.ram import read_ram

                ram, kills = read_ram(), records.count_oom_kills()
                link.tell(ram=ram and vars(ram), oom_kills=kills, stack=self._stack())
                if self._cell_thread and has_a_framework():
                    self._have_gpus_sampled(link)
            stopped.wait(_SAMPLE_EVERY)

    def _have_gpus_sampled(self, link: Link) -> None:
        from gpudoctor.system import nvml
        from gpudoctor.system.nvml.client import import_path

        if not nvml.has_given_up() and (path := import_path()) != self._nvml_path and link is self._link:
            self._nvml_path = path
            link.tell(nvml_path=path)

    def _stack(self) -> list[tuple[str, int, str]]:
        frame = sys._current_frames().get(self._cell_thread or 0)
        frames = list(traceback.walk_stack(frame))[::-1][:_MOST_FRAMES] if frame else []
        return [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in frames]

    @classmethod
    def _leave_to_parent(cls) -> None:
        if cls._running and cls._running._link:
            cls._running._link.close_in_child()


def has_a_framework() -> bool:
    return not sys.modules.keys().isdisjoint(_FRAMEWORKS)


def _start_nvml() -> None:
    with suppress(Exception):
        from gpudoctor.system import nvml

        nvml.start()


def _folder() -> str:
    import platformdirs

    return os.path.join(platformdirs.user_state_dir("gpudoctor"), "crashes")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Recorder._leave_to_parent)
