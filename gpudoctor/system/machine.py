"""The machine as it is now: GPUs, their processes, TensorFlow's share of them, and RAM."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

from gpudoctor.core.machine import Gpu, Machine, TensorFlowMemory
from gpudoctor.system import nvml
from gpudoctor.system.gpu_numbering import cuda_visible
from gpudoctor.system.gpu_processes import identify
from gpudoctor.system.ram import read_ram

UNKNOWN_ORDER = "CUDA may number these GPUs unlike `nvidia-smi`. `CUDA_DEVICE_ORDER=PCI_BUS_ID` makes the two agree."
UNKNOWN_INSTANCE = "Under MIG, which instance TensorFlow uses is known only if `CUDA_VISIBLE_DEVICES` names just one."
LATE_SETTING = (
    "TensorFlow's GPUs are not those that `CUDA_VISIBLE_DEVICES` now selects: CUDA reads it only once, as it starts."
)
HIDDEN_PROCESSES = "Some GPU processes cannot be identified from here, as happens in a container."
NO_PROCESS_MEMORY = "The driver does not say how much memory each process holds, as on Windows and WSL."


def read_machine(patience: float = 1.0) -> Machine:
    """Never starts CUDA or TensorFlow. A driver call that takes over `patience` seconds is given up on."""
    readings = nvml.read(patience)
    gpus = [replace(gpu, processes=gpu.processes and tuple(map(identify, gpu.processes))) for gpu in readings.gpus]
    notes = readings.notes
    processes = [process for gpu in gpus for process in gpu.processes or ()]
    if any(process.name is None for process in processes):
        notes.append(HIDDEN_PROCESSES)
    if any(process.memory is None for process in processes):
        notes.append(NO_PROCESS_MEMORY)
    if gpus:
        gpus = _as_tensorflow_sees(gpus, notes)
    return Machine(tuple(gpus), readings.driver, readings.driver_cuda, read_ram(), tuple(notes))


def tensorflow_devices() -> list[str] | None:
    """The devices that ops can be placed on, such as ["CPU:0", "GPU:0"], if TensorFlow has already looked."""
    context = eager_context()
    devices = context.get("_logical_devices")
    if devices is None and context.get("_physical_devices") is not None and not context.get("_virtual_device_map"):
        kinds = [device.device_type for device in context["_visible_device_list"]]
        return [f"{kind}:{kinds[:position].count(kind)}" for position, kind in enumerate(kinds)]
    return None if devices is None else [device.name.removeprefix("/device:") for device in devices]


def has_started() -> bool:
    """Whether TensorFlow has set up its devices, after which an op of ours starts nothing."""
    return bool(eager_context().get("_initialized"))


def tensorflow_physical_gpus() -> int | None:
    """How many GPUs TensorFlow found, hidden ones included, if it has already looked."""
    devices = eager_context().get("_physical_devices")
    return None if devices is None else sum(device.device_type == "GPU" for device in devices)


def tensorflow_memory(device: str) -> TensorFlowMemory | None:
    """What tensors take up on a device such as "GPU:0". Asking too early would freeze TensorFlow's settings."""
    if not has_started():
        return None
    try:
        info = sys.modules["tensorflow"].config.experimental.get_memory_info(device)
    except Exception:  # no such device, an allocator without statistics, or TensorFlow before 2.5
        return None
    return TensorFlowMemory(info["current"], info["peak"])


def eager_context() -> dict[str, Any]:
    """The fields of TensorFlow's eager context. Its public methods would initialise it."""
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    return {} if context is None else vars(context)


def _as_tensorflow_sees(gpus: list[Gpu], notes: list[str]) -> list[Gpu]:
    visible, physical = cuda_visible(gpus), tensorflow_physical_gpus()
    if physical == 0:
        return gpus
    if visible is None:
        notes.append(UNKNOWN_INSTANCE)
        return gpus
    if physical is not None and physical != len(visible):
        notes.append(LATE_SETTING)
        return gpus
    if None in visible:
        notes.append(UNKNOWN_ORDER)
    logical = _logical_indices(len(visible))
    numbered = {id(visible[cuda]): indices for cuda, indices in logical.items()}
    return [
        _numbered(gpu, numbered[id(gpu)]) if id(gpu) in numbered else replace(gpu, is_hidden=None not in visible)
        for gpu in gpus
    ]


def _logical_indices(count: int) -> dict[int, range]:
    """For each CUDA index, the Ns of "GPU:N" after `set_visible_devices` and any split into logical devices."""
    context = eager_context()
    if context.get("_physical_devices") is None:
        return {index: range(index, index + 1) for index in range(count)}
    indices, start = {}, 0
    for device in context["_physical_devices"]:  # TensorFlow keeps this order, whatever order the user gave
        if device.device_type == "GPU" and device in context["_visible_device_list"]:
            parts = len(context["_virtual_device_map"].get(device) or [device])
            indices[int(device.name.rpartition(":")[2])] = range(start, start + parts)
            start += parts
    return indices


def _numbered(gpu: Gpu, indices: range) -> Gpu:
    parts = [memory for index in indices if (memory := tensorflow_memory(f"GPU:{index}"))]
    total = TensorFlowMemory(sum(part.current for part in parts), sum(part.peak for part in parts))
    return replace(gpu, tensorflow_index=indices[0], tensorflow_memory=total if parts else None)
