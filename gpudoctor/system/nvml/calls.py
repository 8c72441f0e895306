"""The only module that calls NVML, and only in NVML's own process. Each reading may fail or hang alone."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

from gpudoctor.core.machine import Gpu, GpuProcess
from gpudoctor.system.nvml.readings import (
    BLOCKED,
    DRIVER_MISMATCH,
    DRIVER_NOT_LOADED,
    GPU_LOST,
    NO_ANSWER,
    NO_DRIVER,
    NO_GPU,
    NO_MIG_INSTANCE,
    NO_PERMISSION,
    SHARED_MEMORY,
    UNKNOWN_ERROR,
    Readings,
    about_calls,
)

_PROBLEMS = {  # by nvmlReturn_t
    4: NO_PERMISSION,
    9: DRIVER_NOT_LOADED,
    12: NO_DRIVER,
    17: BLOCKED,
    18: DRIVER_MISMATCH,
    28: NO_GPU,
    999: UNKNOWN_ERROR,
}
_NOT_SUPPORTED = 3
_NO_PROCESS = (0, 2**32 - 1)
_MOST_STUCK = 2  # after this many different calls hang, the whole driver counts as hung


class Driver:
    def __init__(self, announce: Callable[[str], None]) -> None:
        """`announce` gets a call's name before its first try, and "" after it, so that a crash can be traced."""
        self._announce = announce
        self._binding = import_module("pynvml")
        self._tried: set[str] = set()
        self._stuck: dict[str, _Reader] = {}  # a native call cannot be cancelled, so it is not made until it returns

    def read(self, patience: float, avoid: Collection[str]) -> Readings:
        """Ask the driver, and give up on any one call that takes more than `patience` seconds."""
        stuck = self._stuck = {name: reader for name, reader in self._stuck.items() if reader.is_alive()}
        readings = Readings()
        while len(stuck) < _MOST_STUCK and "nvmlInit" not in stuck:
            reader = _Reader(self._call, getattr(self._binding, "nvmlMemory_v2", None), {*avoid, *stuck})
            if reader.finishes(patience):
                readings = reader.readings
                break
            stuck[reader.calling] = reader
        if stuck:
            readings.notes.append(about_calls(NO_ANSWER, list(stuck)))
        return readings

    def _call(self, name: str, *arguments: Any) -> Any:
        if name in self._tried:
            return getattr(self._binding, name)(*arguments)
        self._tried.add(name)
        self._announce(name)
        try:
            return getattr(self._binding, name)(*arguments)
        finally:
            self._announce("")


def _code(error: Exception | None) -> int:
    return getattr(error, "value", 0)


def _problem(error: Exception) -> str:
    return _PROBLEMS.get(_code(error), f"NVML failed: {error}.")


class _Abandoned(Exception):
    """The reader was given up on while a call hung."""


class _Reader(threading.Thread):
    def __init__(self, call: Callable[..., Any], memory_version: int | None, avoid: Collection[str]) -> None:
        super().__init__(daemon=True)
        self._call, self._memory_version, self._avoid = call, memory_version, avoid
        self.readings = Readings()
        self.calling = "nvmlInit"
        self.since = time.monotonic()
        self.abandoned = False
        self.failure: Exception | None = None  # of the latest call

    def finishes(self, patience: float) -> bool:
        self.start()
        while self.is_alive() and (left := self.since + patience - time.monotonic()) > 0:
            self.join(left)
        self.abandoned = self.is_alive()
        return not self.abandoned

    def run(self) -> None:
        try:
            self._call("nvmlInit")  # only the first start is slow, so it is never shut down
            self._read_all()
        except _Abandoned:
            pass
        except Exception as error:
            self._note(_problem(error))

    def _note(self, note: str) -> None:
        if note not in self.readings.notes:
            self.readings.notes.append(note)

    def _ask(self, name: str, *arguments: Any) -> Any:
        if self.abandoned:
            raise _Abandoned
        self.failure = None
        if name in self._avoid:
            return None
        self.calling, self.since = name, time.monotonic()
        try:
            answer = self._call(name, *arguments)
        except Exception as error:  # not supported, no permission, missing from this driver or binding, not UTF-8
            self.failure = error
            return None
        return answer.decode(errors="replace") if isinstance(answer, bytes) else answer

    def _read_all(self) -> None:
        readings = self.readings
        readings.driver = self._ask("nvmlSystemGetDriverVersion")
        if cuda := self._ask("nvmlSystemGetCudaDriverVersion"):
            readings.driver_cuda = f"{cuda // 1000}.{cuda % 1000 // 10}"
        count = self._ask("nvmlDeviceGetCount")
        if self.failure:
            self._note(_problem(self.failure))
        elif count == 0:
            self._note(NO_GPU)
        for index in range(count or 0):
            handle = self._ask("nvmlDeviceGetHandleByIndex", index)
            if self.failure:
                self._note(NO_PERMISSION if _problem(self.failure) in (NO_PERMISSION, BLOCKED) else GPU_LOST)
            elif handle is not None:
                readings.gpus += self._board(index, handle)
        if readings.gpus and NO_PERMISSION in readings.notes:  # the count includes GPUs that are other jobs'
            readings.notes.remove(NO_PERMISSION)

    def _board(self, index: int, handle: Any) -> list[Gpu]:
        rates = self._ask("nvmlDeviceGetUtilizationRates", handle)
        board = Gpu(
            index,
            utilisation=None if rates is None else rates.gpu,
            temperature=self._ask("nvmlDeviceGetTemperature", handle, 0),
            compute_capability=self._ask("nvmlDeviceGetCudaComputeCapability", handle),
        )
        return [self._device(board, device) for device in self._mig_instances(handle) or [handle]]

    def _mig_instances(self, handle: Any) -> list[Any]:
        """Under MIG, memory and processes belong to the instances, and only root may read the board's."""
        mode = self._ask("nvmlDeviceGetMigMode", handle)
        if not (mode and mode[0]):
            return []
        slots = range(self._ask("nvmlDeviceGetMaxMigDeviceCount", handle) or 0)
        found = (self._ask("nvmlDeviceGetMigDeviceHandleByIndex", handle, slot) for slot in slots)
        instances = [instance for instance in found if instance is not None]
        if not instances:
            self._note(NO_MIG_INSTANCE)
        return instances

    def _device(self, board: Gpu, handle: Any) -> Gpu:
        memory = self._memory(handle)
        return replace(
            board,
            name=self._ask("nvmlDeviceGetName", handle),
            uuid=self._ask("nvmlDeviceGetUUID", handle),
            memory_total=memory and memory.total,
            memory_used=memory and memory.used,
            memory_free=memory and memory.free,
            processes=self._processes(handle),
        )

    def _memory(self, handle: Any) -> Any:
        """Version 1 counts what the driver reserves as used; version 2, like nvidia-smi, as neither used nor free."""
        memory = self._ask("nvmlDeviceGetMemoryInfo", handle, self._memory_version)
        if memory is None:
            memory = self._ask("nvmlDeviceGetMemoryInfo", handle)
        if memory is not None and memory.total:
            return memory
        if memory is not None or _code(self.failure) == _NOT_SUPPORTED:
            self._note(SHARED_MEMORY)
        return None

    def _processes(self, handle: Any) -> tuple[GpuProcess, ...] | None:
        computing, drawing = (self._running(kind, handle) for kind in ("Compute", "Graphics"))
        if computing is None:
            return None
        memory = {process.pid: process.usedGpuMemory for process in [*(drawing or ()), *computing]}
        if any(pid in memory for pid in _NO_PROCESS):  # early 535 drivers write longer records than the binding reads
            return None
        return tuple(GpuProcess(pid, memory=memory[pid]) for pid in sorted(memory, key=lambda pid: -(memory[pid] or 0)))

    def _running(self, kind: str, handle: Any) -> Any:
        name = f"nvmlDeviceGet{kind}RunningProcesses"
        found = self._ask(name, handle)  # version 3, which drivers before 510 lack
        return self._ask(f"{name}_v2", handle) if found is None and name not in self._avoid else found
