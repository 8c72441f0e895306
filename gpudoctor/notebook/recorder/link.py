"""The kernel's end of the line to the helper process. It needs POSIX."""

from __future__ import annotations

import faulthandler
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

_START = (
    "import sys; sys.path.append(sys.argv[1]); from gpudoctor.notebook.recorder.helper import Helper; "
    "Helper(*map(int, sys.argv[2:])).run()"
)
_MOST_UNSENT = 1 << 20
_MOST_BACKLOG = 4096  # well within a socket's buffer


class Link:
    """No method waits long or raises once it is made: if the helper goes, fd 2 is simply put back."""

    def __init__(self, *, capture_log: bool, trace_faults: bool) -> None:
        with ExitStack() as ours, ExitStack() as theirs:
            self._socket, far_end = socket.socketpair()
            ours.enter_context(self._socket)
            theirs.enter_context(far_end)
            bell, self._bell = _pipe(theirs, ours)
            log, self._log = _pipe(theirs, ours)
            trace, trace_end = _pipe(theirs, ours)
            self._stderr = os.dup(2)
            ours.callback(os.close, self._stderr)
            self._helper = _start_helper(far_end.fileno(), bell, log, trace)
            if capture_log:
                os.dup2(self._log, 2)
            if trace_faults and not faulthandler.is_enabled():
                faulthandler.enable(trace_end, all_threads=True)
                ours.callback(faulthandler.disable)
            self._undo = ours.pop_all()
        self._socket.setblocking(False)
        os.set_blocking(self._bell, False)
        self._lock = threading.RLock()
        self._unsent = self._unread = b""
        self._questions = self._backlog = 0
        self.is_open = True

    def close(self) -> None:
        with self._lock:
            if self.is_open:
                self.is_open = False
                self._restore_stderr()
                self._undo.close()

    def close_in_child(self) -> None:
        """A forked worker still logs through the helper, but must not speak for the kernel or seem to be it."""
        self._lock = threading.RLock()  # after a fork, the thread that held it is gone
        self.is_open = False
        self._undo.close()

    def tell(self, *, now: bool = True, **message: Any) -> None:
        """Waking the helper would slow every cell, so a message that is not for `now` waits until it wakes anyway."""
        with self._lock:
            if not self.is_open:
                return
            self._unsent += json.dumps(message).encode() + b"\n"
            self._backlog += len(self._unsent)
            try:
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
                if now or self._backlog > _MOST_BACKLOG:
                    self._backlog = 0
                    os.write(self._bell, b".")
            except BlockingIOError:
                if len(self._unsent) > _MOST_UNSENT:
                    self.close()
            except OSError:
                self.close()

    def keep_running(self) -> None:
        """A helper that has been stopped reads nothing, so whoever writes to fd 2 would soon wait for ever."""
        self.tell()  # closes the link if the helper has gone, as its id may then be another's
        with suppress(OSError):
            if self.is_open:
                os.kill(self._helper, signal.SIGCONT)

    def catch_up(self, seconds: float) -> None:
        """Let the helper pass on what has been logged so far. Usually there is nothing."""
        with suppress(OSError):
            if self.is_open and any(fcntl.ioctl(self._log, termios.FIONREAD, bytes(4))):
                self.ask(seconds)

    def ask(self, seconds: float, about: Literal["", "log", "utilisation"] = "") -> list[Any]:
        """The helper answers when it has read all that was logged before the question."""
        deadline = time.monotonic() + seconds
        with self._lock, suppress(OSError):
            self._questions += 1
            self.tell(ask=self._questions, about=about)
            while self.is_open and (left := deadline - time.monotonic()) > 0:
                *answers, self._unread = (self._unread + self._receive(left)).split(b"\n")
                if answers and answers[-1].startswith(b"[%d" % self._questions):  # others came too late
                    return list(json.loads(answers[-1])[1:])
        return []

    def _receive(self, seconds: float) -> bytes:
        self._socket.settimeout(seconds)
        try:
            received = self._socket.recv(1 << 20)
        finally:
            self._socket.setblocking(False)
        if not received:
            self.close()
        return received

    def _restore_stderr(self) -> None:
        with suppress(OSError):
            if os.path.sameopenfile(2, self._log):  # else someone has redirected it since, and it is theirs
                os.dup2(self._stderr, 2)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends


def _start_helper(*descriptors: int) -> int:
    """Its process id. It starts through `&`, to ignore interrupts and be no child for the kernel to wait for."""
    root = str(Path(__file__).absolute().parents[3])
    helper = [sys.executable, "-I", "-S", "-c", _START, root, *map(str, (os.getpid(), *descriptors))]
    if not os.access(sys.executable or "", os.X_OK):
        raise FileNotFoundError("there is no Python to run the helper with")
    # The pause lets `%load_ext` finish before Python's start takes a core. The pipes hold what comes meanwhile.
    shell = ["/bin/sh", "-c", '(sleep 0.01 2>/dev/null; exec "$@") >/dev/null & echo $!', "sh"]
    return int(subprocess.check_output([*shell, *helper], stdin=subprocess.DEVNULL, pass_fds=descriptors, cwd="/"))
