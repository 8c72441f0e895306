"""The only module that calls NVML. Each reading may fail or hang alone."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import warnings
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

from gpudoctor.core.machine import Gpu, GpuProcess

NO_DRIVER = "No NVIDIA driver is installed."
DRIVER_NOT_LOADED = "The NVIDIA driver is installed, but its kernel module is not loaded."
DRIVER_MISMATCH = "The NVIDIA driver's kernel module and its libraries are of different versions."
NO_PERMISSION = "This user may not open the NVIDIA devices."
NO_GPU = "The NVIDIA driver sees no GPU."
GPU_LOST = "A GPU has fallen off the bus or cannot be reached."
NO_MIG_INSTANCE = "A GPU is in MIG mode but shows no instance, and CUDA cannot use it without one."
SHARED_MEMORY = "The driver gives no memory figures for a GPU, as when that shares the machine's RAM."
NO_ANSWER = "The NVIDIA driver does not answer"
_PROBLEMS = {  # by nvmlReturn_t
    4: NO_PERMISSION,
    9: DRIVER_NOT_LOADED,
    12: NO_DRIVER,
    17: NO_PERMISSION,
    18: DRIVER_MISMATCH,
    28: NO_GPU,
}
_NOT_SUPPORTED = 3
_NO_PROCESS = (0, 2**32 - 1)
_MOST_STUCK = 2  # after this many different calls hang, the whole driver counts as hung


@dataclass
class Readings:
    gpus: list[Gpu] = field(default_factory=list)  # a GPU in MIG mode appears once for each of its instances
    driver: str | None = None
    driver_cuda: str | None = None
    notes: list[str] = field(default_factory=list)


_stuck: dict[str, _Reader] = {}  # a native call cannot be cancelled, so it is not made again until it returns


def read(patience: float) -> Readings:
    """Ask the driver, and give up on any one call that takes more than `patience` seconds."""
    if not _library_may_load():
        return Readings(notes=[NO_DRIVER])
    for name in [name for name, reader in _stuck.items() if not reader.is_alive()]:
        _stuck.pop(name, None)
    readings = Readings()
    while len(_stuck) < _MOST_STUCK and "nvmlInit" not in _stuck:
        reader = _Reader()
        if reader.finishes(patience):
            readings = reader.readings
            break
        _stuck[reader.calling] = reader
    if _stuck:
        readings.notes.append(f"{NO_ANSWER} (`{'`, `'.join(_stuck)}`).")
    return readings


def answers_within(seconds: float) -> bool:
    """Wait for the calls that were given up on. Without persistence mode, a healthy start can take seconds."""
    deadline = time.monotonic() + seconds
    for reader in list(_stuck.values()):
        reader.join(max(0, deadline - time.monotonic()))
    return not any(reader.is_alive() for reader in _stuck.values())


def _library_may_load() -> bool:
    """A failed dlopen costs a hundredth of importing pynvml."""
    if "pynvml" in sys.modules or sys.platform == "win32":
        return True
    try:
        ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return False
    return True


def _binding() -> Any:
    if "pynvml" in sys.modules:  # leave the warning filters alone, since all threads share them
        return import_module("pynvml")
    with warnings.catch_warnings():  # beside the retired `pynvml` distribution, the first import warns
        warnings.simplefilter("ignore", FutureWarning)
        return import_module("pynvml")


def _code(error: Exception | None) -> int:
    return getattr(error, "value", 0)


def _problem(error: Exception) -> str:
    return _PROBLEMS.get(_code(error), f"NVML failed: {error}.")


class _Abandoned(Exception):
    """The reader was given up on while a call hung."""


class _Reader(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="gpudoctor-nvml", daemon=True)
        self.nvml = _binding()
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
            # NVML counts its starts, and only the first is slow. So never shut it down, though the user's code may.
            self.nvml.nvmlInit()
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
        if name in _stuck:
            return None
        self.calling, self.since = name, time.monotonic()
        try:
            answer = getattr(self.nvml, name)(*arguments)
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
                self._note(NO_PERMISSION if _problem(self.failure) == NO_PERMISSION else GPU_LOST)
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
        memory = self._ask("nvmlDeviceGetMemoryInfo", handle, getattr(self.nvml, "nvmlMemory_v2", None))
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
        return self._ask(f"{name}_v2", handle) if found is None and name not in _stuck else found
