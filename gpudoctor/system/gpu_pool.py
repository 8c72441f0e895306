"""The most memory that this kernel's allocator can have on a GPU."""

from __future__ import annotations

import os

from gpudoctor.core.machine import Gpu
from gpudoctor.system.machine import eager_context

_OUTSIDE_THE_POOL = 300 << 20  # roughly, CUDA's context and the libraries' kernels
_RESERVED_AT_THE_START = 0.7  # JAX takes three quarters of the memory, and TensorFlow nearly all


def pool_of(gpu: Gpu, is_fixed_at: int | None = None) -> int | None:
    """In bytes. `is_fixed_at` is the limit in the allocator's own log, which holds unless the pool grows."""
    reserved, free = gpu.reserved_by_this_kernel, gpu.memory_free
    if cap := _cap(gpu):
        return cap
    if is_fixed_at and not (reserved and _is_set_to_grow()):
        return is_fixed_at
    if reserved is None:  # as in a container and on WSL
        pool = gpu.memory_total
    elif free is not None and _grows(reserved, free):
        pool = reserved + free
    else:
        pool = reserved
    return pool and max(pool - _OUTSIDE_THE_POOL, pool // 2)


def _grows(reserved: int, free: int) -> bool:
    """Where TensorFlow's settings do not say, a small reservation beside much free memory does."""
    has_settings = bool(eager_context().get("_memory_growth_map"))
    return _is_set_to_grow() or (not has_settings and reserved < _RESERVED_AT_THE_START * (reserved + free))


def _is_set_to_grow() -> bool:
    is_forced = os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH") == "true"
    return is_forced or any((eager_context().get("_memory_growth_map") or {}).values())


def _cap(gpu: Gpu) -> int | None:
    """The `memory_limit` of a logical device."""
    context = eager_context()
    visible = [device for device in context.get("_visible_device_list") or () if device.device_type == "GPU"]
    parts = [part for device in visible for part in context["_virtual_device_map"].get(device) or [None]]
    index = gpu.tensorflow_index
    part = parts[index] if index is not None and index < len(parts) else None
    return int(part.memory_limit) << 20 if part and part.memory_limit else None
