"""What NVML said, and why something is missing from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from gpudoctor.core.machine import Gpu, GpuProcess

NO_DRIVER = "No NVIDIA driver is installed."
DRIVER_NOT_LOADED = "The NVIDIA driver is installed, but its kernel module is not loaded."
DRIVER_MISMATCH = "The NVIDIA driver's kernel module and its libraries are of different versions."
NO_PERMISSION = "This user may not open the NVIDIA devices."
BLOCKED = "The operating system blocks access to the GPU."
UNKNOWN_ERROR = "The NVIDIA driver is installed, but NVML fails with `Unknown Error`."
NO_GPU = "The NVIDIA driver sees no GPU."
GPU_LOST = "A GPU has fallen off the bus or cannot be reached."
NO_MIG_INSTANCE = "A GPU is in MIG mode but shows no instance, and CUDA cannot use it without one."
SHARED_MEMORY = "The driver gives no memory figures for a GPU, as when that shares the machine's RAM."
NO_ANSWER = "The NVIDIA driver does not answer"
CRASHED = "NVIDIA's monitoring library, NVML, crashes"
NOT_ASKED = "NVML could not be asked, since no process could be started for it."


@dataclass
class Readings:
    gpus: list[Gpu] = field(default_factory=list)  # a GPU in MIG mode appears once for each of its instances
    driver: str | None = None
    driver_cuda: str | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Readings:
        return cls(**{**fields, "gpus": [_gpu(gpu) for gpu in fields["gpus"]]})


def _gpu(fields: dict[str, Any]) -> Gpu:
    capability, processes = fields["compute_capability"], fields["processes"]
    return Gpu(
        **{
            **fields,
            "compute_capability": capability and tuple(capability),
            "processes": None if processes is None else tuple(GpuProcess(**process) for process in processes),
        }
    )


def about_calls(note: str, calls: list[str]) -> str:
    return f"{note} (`{'`, `'.join(calls)}`)." if calls else f"{note}."
