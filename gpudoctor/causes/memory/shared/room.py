"""How much memory the allocator may use, and what takes some of it before a step begins."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpudoctor.core.machine import Gpu, Holder
from gpudoctor.core.objects import attribute, distinct
from gpudoctor.probes.allocator import Allocation
from gpudoctor.probes.holders import largest_holders, size_of
from gpudoctor.probes.layers import all_layers
from gpudoctor.system.gpu_pool import pool_of
from gpudoctor.system.machine import tensorflow_memory

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

GPU_MEMORY, RAM = "GPU memory", "RAM"
RELEASE = "Delete the models and tensors that you no longer need, then run `%gpudoctor free`."
_MOST_INPUTS = 32
_FLOAT_BYTES = 4  # Keras casts float64 first


def limit_of(scene: Scene, allocation: Allocation, memory: str = GPU_MEMORY) -> int | None:
    """The bytes that the allocator may use. A pool that grows may have lost room since its limit was logged."""
    if memory == RAM:
        ram = scene.machine.ram
        return allocation.limit or (ram.total - ram.used if ram else None)
    gpu = failed_gpu(scene)
    if gpu is None:
        return allocation.limit or _cpu_limit()
    pool = pool_of(gpu, is_fixed_at=allocation.limit)
    return min(filter(None, [allocation.limit, pool]), default=None)


def failed_gpu(scene: Scene) -> Gpu | None:
    """The GPU on which the error arose. XLA's errors name no device, so then it is the first."""
    if scene.report.has("by allocator bfc_cpu_allocator"):
        return None
    ordinal = scene.report.find("on device ordinal {index:int}")
    number = ordinal["index"] if ordinal else (scene.report.device or "GPU:0").rpartition(":")[2]
    visible = [gpu for gpu in scene.machine.gpus if not gpu.is_hidden]
    numbered = next((gpu for gpu in visible if str(gpu.tensorflow_index) == number), None)
    return numbered or (visible[0] if len(visible) == 1 else None)


def variables_on_the_device(scene: Scene) -> list[Holder]:
    """The user's tensors and models, other than the models that failed. An array stays in RAM."""
    own = {id(part) for part in distinct([*scene.models, *all_layers(*scene.models)])}
    has_a_gpu = failed_gpu(scene) is not None
    return [
        holder
        for holder in largest_holders(scene.namespace)
        if holder.kind.startswith(("model", "tensor")) and id(scene.namespace[holder.name]) not in own
        if not (has_a_gpu and "CPU" in holder.kind.upper())
    ]


def arrays_copied(scene: Scene) -> int:
    """The bytes of the call's arrays, which Keras on TensorFlow turns into tensors before it cuts batches."""
    if scene.call is None or not any(base.__name__ == "Trackable" for base in type(scene.model).__mro__):
        return 0
    waiting: list[Any] = [scene.call.arguments.get(name) for name in ("x", "y", "validation_data")]
    total = 0
    while waiting:
        value = waiting.pop()
        if type(value) in (list, tuple, dict) and len(value) <= _MOST_INPUTS:
            waiting += value.values() if type(value) is dict else value
        elif type(itemsize := attribute(value, "itemsize")) is int and itemsize:
            total += size_of(value) * min(itemsize, _FLOAT_BYTES) // itemsize
    return total


def in_use_now(scene: Scene) -> int | None:
    """The bytes that tensors take up now on the device that failed, where its allocator keeps a count."""
    gpu = failed_gpu(scene)
    device = "CPU:0" if _cpu_limit() else scene.report.device or "GPU:0"
    memory = gpu.tensorflow_memory if gpu else tensorflow_memory(device)
    return memory.current if memory and memory.peak else None


def _cpu_limit() -> int | None:
    """The limit of the GPU's allocator, where TensorFlow has been told to run that on the CPU."""
    megabytes = os.environ.get("TF_CPU_BFC_MEM_LIMIT_IN_MB", "")
    is_on = os.environ.get("TF_CPU_ALLOCATOR_USE_BFC", "").lower() in ("1", "true")
    return int(megabytes) << 20 if is_on and megabytes.isdigit() else None
