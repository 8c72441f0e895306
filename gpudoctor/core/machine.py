"""What gpudoctor says about the machine. Plain data: sizes are bytes, and a reading that failed is None."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Framework = Literal["TensorFlow", "JAX", "PyTorch"]


@dataclass(frozen=True)
class GpuProcess:
    pid: int
    name: str | None = None
    memory: int | None = None
    notebook: str | None = None
    is_this_kernel: bool = False
    is_own: bool = False  # it belongs to the user who runs this kernel
    started: float | None = None  # with the pid, this identifies the process


@dataclass(frozen=True)
class TensorFlowMemory:
    """What TensorFlow's tensors take up, which is usually far less than it has reserved."""

    current: int
    peak: int
    framework: str = "TensorFlow"  # or the other one whose tensors these are


@dataclass(frozen=True)
class Gpu:
    index: int  # as nvidia-smi numbers it
    name: str | None = None
    uuid: str | None = None
    memory_total: int | None = None
    memory_used: int | None = None
    utilisation: int | None = None  # per cent
    temperature: int | None = None  # °C
    compute_capability: tuple[int, int] | None = None
    processes: tuple[GpuProcess, ...] | None = None
    tensorflow_index: int | None = None  # the N of "GPU:N"; None when it is hidden, or that cannot be told
    tensorflow_memory: TensorFlowMemory | None = None
    is_hidden: bool = False  # from TensorFlow, by the user's own settings
    memory_free: int | None = None  # less than the total minus the use: the driver reserves some

    @property
    def reserved_by_this_kernel(self) -> int | None:
        return next((process.memory for process in self.processes or () if process.is_this_kernel), None)


@dataclass(frozen=True)
class Ram:
    used: int
    total: int  # the container's limit, where that is less than the machine has
    is_container_limit: bool = False
    this_kernel: int | None = None


@dataclass(frozen=True)
class Machine:
    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    driver_cuda: str | None = None  # the newest CUDA that the driver supports
    ram: Ram | None = None
    notes: tuple[str, ...] = ()  # why something is missing: no driver, no GPU, a reading that hung
    framework: Framework = "TensorFlow"  # the one by which the GPUs are numbered and hidden


@dataclass(frozen=True)
class Holder:
    """A variable that holds a lot of memory."""

    name: str
    kind: str  # such as "model", "tensor on GPU:0" or "array"
    size: int
