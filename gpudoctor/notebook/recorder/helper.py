"""The helper process. It passes fd 2 on, keeps its tail, samples the GPUs, and writes the crash record.

It runs without site-packages. It is in the kernel's process group, so Jupyter's signals for a restart reach it too,
while a crash or an out-of-memory kill hits the kernel alone.
"""

from __future__ import annotations

import json
import os
import select
import selectors
import signal
import socket
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gpudoctor.notebook.recorder import records
from gpudoctor.notebook.recorder.tail import Tail

if TYPE_CHECKING:
    from gpudoctor.notebook.recorder.gpu_sampler import GpuSampler

_CHUNK = 1 << 16
_LONGEST_TRACE = 40_000
_TICK = 0.5


class Helper:
    def __init__(self, kernel: int, control: int, bell: int, log: int, trace: int) -> None:
        self._kernel, self._bell, self._log, self._trace_pipe = kernel, bell, log, trace
        self._control = socket.socket(fileno=control)
        self._control.setblocking(False)
        self._unread = self._trace = b""
        self._tail = Tail()
        self._gpus: GpuSampler | None = None
        self._state: dict[str, Any] = {}  # what the kernel last said of itself
        self._path: str | None = None
        self._is_written_ahead = False
        self._oom_kills = records.count_oom_kills()
        self._selector = selectors.DefaultSelector()
        for descriptor in (bell, log, trace):
            os.set_blocking(descriptor, False)
            self._selector.register(descriptor, selectors.EVENT_READ)

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._expect_exit())
        signal.signal(signal.SIGHUP, lambda *_: self._expect_exit())
        while self._serve():
            pass
        self._drain()
        self._write(witnessed=True)
        # After `%unload_ext`, processes that the kernel started earlier may still write to our pipe.
        self._selector.unregister(self._bell)
        while self._state.get("unloaded") and self._log in self._selector.get_map() and self._kernel_exists():
            self._selector.select(_TICK)
            self._drain()

    def _serve(self) -> bool:
        """Wait for work and do it. False once the kernel has gone."""
        ready = {key.fd for key, _ in self._selector.select(_TICK)}
        has_gone = not os.read(self._bell, _CHUNK) if self._bell in ready else not self._kernel_exists()
        # Messages come first: what the kernel logs after it has announced a cell belongs to that cell.
        with suppress(OSError):
            while received := self._control.recv(_CHUNK):
                *messages, self._unread = (self._unread + received).split(b"\n")
                for message in messages:
                    self._obey(json.loads(message))
        if ready - {self._bell}:
            self._drain()
        if self._gpus and self._state.get("cell") and not has_gone:
            self._gpus.sample()
        return not has_gone

    def _obey(self, message: dict[str, Any]) -> None:
        if "ask" in message:
            return self._answer(message["ask"], message["about"])
        if "nvml_path" in message:
            return self._sample_gpus(message["nvml_path"])
        if message.get("cell"):
            self._tail.start_cell()
            if self._gpus:
                self._gpus.start_cell()
        if "path" in message:
            self._expect_exit()
            self._path = message.pop("path")
        self._oom_kills = message.pop("oom_kills", self._oom_kills)
        self._state |= message
        if "ram" in message:
            if records.is_nearly_full(message["ram"]):  # the whole container may be killed, and we with it
                self._write(witnessed=False)
            elif self._is_written_ahead:
                self._withdraw()
        return None

    def _sample_gpus(self, import_path: list[str]) -> None:
        from gpudoctor.notebook.recorder.gpu_sampler import GpuSampler  # most kernels never need it

        self._gpus = self._gpus or GpuSampler(self._kernel)
        self._gpus.use(import_path)

    def _answer(self, question: int, about: str) -> None:
        self._drain()
        answer: list[Any] = []
        if about == "log":
            answer = [self._tail.this_cell, self._tail.earlier_cells]
        elif about == "utilisation" and self._gpus:
            answer = [self._gpus.load.of_the_busiest]
        self._control.settimeout(5)
        with suppress(OSError):
            self._control.sendall(json.dumps([question, *answer]).encode() + b"\n")
        self._control.setblocking(False)

    def _drain(self) -> None:
        self._trace = (self._trace + self._read(self._trace_pipe))[-_LONGEST_TRACE:]
        unsent = chunk = self._read(self._log)
        while unsent:
            try:
                unsent = unsent[os.write(2, unsent) :]
            except BlockingIOError:
                select.select([], [2], [], _TICK)
            except OSError:  # whoever read it has gone, or their disk is full
                break
        self._tail.add(chunk)

    def _read(self, pipe: int) -> bytes:
        """All that the pipe holds."""
        try:
            chunk = os.read(pipe, 16 * _CHUNK)
        except BlockingIOError:
            return b""
        if not chunk and pipe in self._selector.get_map():
            self._selector.unregister(pipe)
        return chunk

    def _write(self, *, witnessed: bool) -> None:
        if self._path:
            self._is_written_ahead = not witnessed
            ending = {
                "witnessed": witnessed,
                "oom_kills": [self._oom_kills, records.count_oom_kills()],
                "gpus": self._gpus.memory if self._gpus else [],
                "fault": self._trace.decode(errors="replace"),
                "log": self._tail.this_cell,
                "earlier_log": self._tail.earlier_cells,
            }
            unknown: dict[str, Any] = {"cell": None, "stack": [], "ram": None}
            records.save(self._path, {**unknown, **self._state, **ending, "pid": self._kernel})

    def _expect_exit(self) -> None:
        self._withdraw()
        self._path = None

    def _withdraw(self) -> None:
        self._is_written_ahead = False
        if self._path:
            records.remove(self._path)

    def _kernel_exists(self) -> bool:
        try:
            os.kill(self._kernel, 0)
        except OSError:
            return False
        return True
