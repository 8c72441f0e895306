"""The asking end of the line to NVML's process. Nothing here loads NVML, waits for long or raises."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpudoctor.system.nvml.readings import CRASHED, NO_ANSWER, NO_DRIVER, NOT_ASKED, Readings, about_calls

_START = (
    "import sys; sys.path.append(sys.argv[1]); from gpudoctor.system.nvml.server import serve; "
    "sys.path[-1:] = sys.argv[2:]; serve()"
)
_MOST_CRASHES = 3
_MOST_WAITS = 3  # two calls may hang in one reading, and the others take time too
_GRACE = 3.0  # seconds, for a process on a busy machine
_WINDOWS_UNSEEN = 0x08000200  # CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP


def import_path() -> list[str]:
    """Where this process would find `pynvml`."""
    return [folder for folder in sys.path if type(folder) is str and os.path.isabs(folder)]


class Client:
    def __init__(self, path: Sequence[str] | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._line: _Line | None = None
        self._crashes: list[str] = []  # the call in which each process died; "" where that is unknown
        self._last_word: str | None = None  # why there is no point in asking again

    @property
    def has_given_up(self) -> bool:
        return self._last_word is not None

    def start(self) -> None:
        with self._lock:
            self._connect()

    def stop(self) -> None:
        line, self._line = self._line, None
        if line:
            line.close()

    def read(self, patience: float) -> Readings:
        with self._lock:
            while line := self._connect():
                try:
                    return self._ask(line, patience)
                except TimeoutError:
                    return Readings(notes=[about_calls(NO_ANSWER, [])])
                except (EOFError, OSError):
                    self._note_death(line)
            return Readings(notes=[self._last_word or NOT_ASKED])

    def _connect(self) -> _Line | None:
        if self._line is None and not self.has_given_up:
            with suppress(OSError, ValueError):
                self._line = _Line(import_path() if self._path is None else self._path)
        return self._line

    def _ask(self, line: _Line, patience: float) -> Readings:
        fatal = self._fatal_calls
        answer = line.ask({"patience": patience, "avoid": fatal}, _MOST_WAITS * patience + _GRACE)
        readings = Readings.from_json(answer)
        if readings.notes == [NO_DRIVER]:
            self._last_word = NO_DRIVER
            self.stop()
        elif fatal:
            readings.notes.append(about_calls(CRASHED, fatal))
        return readings

    def _note_death(self, line: _Line) -> None:
        """The next process does without the call that killed this one."""
        if line is not self._line:  # it was told to stop
            return
        self.stop()
        self._crashes.append(line.first_try)
        if line.first_try == "nvmlInit" or len(self._crashes) >= _MOST_CRASHES:
            self._last_word = about_calls(CRASHED, self._fatal_calls) if line.has_spoken else NOT_ASKED

    @property
    def _fatal_calls(self) -> list[str]:
        return list(filter(None, self._crashes))


class _Line:
    """One process, and a thread that listens to it, since Windows cannot wait on a pipe with a time-out."""

    def __init__(self, path: Sequence[str]) -> None:
        root = str(Path(__file__).absolute().parents[3])
        self._process = subprocess.Popen(
            [sys.executable or "", "-I", "-S", "-c", _START, root, *path],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.path.abspath(os.sep),
            start_new_session=True,  # out of reach of Jupyter's interrupts
            creationflags=_WINDOWS_UNSEEN if os.name == "nt" else 0,
        )
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._due: float | None = None  # when the answer to an open question should have come
        self.first_try = ""  # a call that it is making for the first time
        self.has_spoken = False
        threading.Thread(target=self._listen, name="gpudoctor-nvml", daemon=True).start()

    def ask(self, question: dict[str, Any], seconds: float) -> dict[str, Any]:
        if self._due is not None:  # the last question timed out or was interrupted, and its answer is stale
            self._receive(self._due)
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(json.dumps(question).encode() + b"\n")
        except ValueError:  # another thread has closed it
            raise EOFError from None
        self._due = time.monotonic() + seconds
        return self._receive(self._due)

    def close(self) -> None:
        """The process ends when its input does."""
        assert self._process.stdin is not None
        self._process.stdin.close()

    def _receive(self, deadline: float) -> dict[str, Any]:
        try:
            answer = self._answers.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            raise TimeoutError from None
        self._due = None
        if answer is None:
            raise EOFError
        return answer

    def _listen(self) -> None:
        output, unread = self._process.stdout, b""
        assert output is not None
        if os.name == "posix":
            self._process.wait()  # it forks and exits at once, so as to be no child for the user's code to wait for
        with output, suppress(OSError, ValueError):
            while received := output.read(1 << 16):
                self.has_spoken = True
                *lines, unread = (unread + received).split(b"\n")
                for message in map(json.loads, lines):
                    if isinstance(message, str):
                        self.first_try = message
                    else:
                        self._answers.put(message)
        self._answers.put(None)
        self._process.wait()
