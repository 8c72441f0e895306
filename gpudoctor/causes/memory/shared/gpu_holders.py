"""Who holds a GPU's memory, and the cells that get it back."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Breakdown, Fix, Part
from gpudoctor.core.machine import Gpu, GpuProcess
from gpudoctor.core.wording import capitalised, size

_MOST_NAMED = 3
_STOP = """\
import psutil

_holder = psutil.Process({pid})
if abs(_holder.create_time() - {started}) > 0.5:
    raise RuntimeError("Process {pid} is now another program, so nothing was stopped.")
_holder.terminate()
_, _running = psutil.wait_procs([_holder], timeout=5)
print("Process {pid}", "has not ended yet." if _running else "has ended.", "Restart this kernel to use the memory.")"""


def held_by_others(gpus: Iterable[Gpu]) -> Finding | None:
    """The finding, if other processes hold most of one of these GPUs."""
    for gpu in gpus:
        others, held = _others(gpu), memory_of_others(gpu)
        if gpu.memory_total and held > gpu.memory_total / 2:
            is_tight = (gpu.memory_used or held) > gpu.memory_total * 2 / 3
            return replace(_taken(gpu, others, gpu.memory_total), settles=is_tight)
    return None


def memory_of_others(gpu: Gpu) -> int:
    return sum(process.memory or 0 for process in _others(gpu))


def reservation(gpu: Gpu) -> str:
    reserved, tensors = gpu.reserved_by_this_kernel, gpu.tensorflow_memory
    if not reserved:
        return ""
    in_use = f", of which tensors use {size(tensors.current)}" if tensors else ""
    return f"This kernel has reserved {size(reserved)}{in_use}. TensorFlow does that at the start: it is not a leak."


def memory_growth() -> Fix:
    from gpudoctor.system.stack.remedies import set_before_tensorflow

    return set_before_tensorflow("Take GPU memory only as it is needed", "TF_FORCE_GPU_ALLOW_GROWTH", "true")


def _others(gpu: Gpu) -> list[GpuProcess]:
    """The other processes on the GPU. In a container, one without a name may be this kernel under its host's id."""
    from gpudoctor.system.gpu_processes import uses_cuda

    processes = gpu.processes or ()
    may_be_unnamed = not any(process.is_this_kernel for process in processes) and uses_cuda(os.getpid())
    return [process for process in processes if not process.is_this_kernel and (process.name or not may_be_unnamed)]


def _taken(gpu: Gpu, others: list[GpuProcess], total: int) -> Finding:
    largest = others[0]
    holds = f"{_name(largest)} holds {size(largest.memory or 0)} of GPU {gpu.index}'s {size(total)}"
    evidence = [f"Also on it: {_name(process)}, with {size(process.memory or 0)}." for process in others[1:_MOST_NAMED]]
    if not largest.is_own:
        evidence.append("It is another user's, or runs outside this container, so it cannot be stopped from here.")
    if largest.notebook:
        evidence.append("A notebook keeps its GPU memory until its kernel is shut down, even when its tab is closed.")
    return Finding(
        capitalised(holds),
        [*evidence, reservation(gpu)],
        [_stop(largest), memory_growth()],
        breakdown=_shares(gpu, others, total),
        probed=True,
    )


def _shares(gpu: Gpu, others: list[GpuProcess], total: int) -> Breakdown:
    amounts = [(_name(process), process.memory or 0) for process in others[:_MOST_NAMED]]
    amounts.append(("other processes", sum(process.memory or 0 for process in others[_MOST_NAMED:])))
    amounts.append(("this kernel", gpu.reserved_by_this_kernel or 0))
    parts = tuple(Part(name, amount, size(amount)) for name, amount in amounts)
    return Breakdown(f"GPU {gpu.index}", parts, Part("in all", total, size(total)))


def _name(process: GpuProcess) -> str:
    if process.notebook:
        return f"notebook `{process.notebook}` (process {process.pid})"
    return f"process {process.pid}" + (f" (`{process.name}`)" if process.name else "")


def _stop(process: GpuProcess) -> Fix | None:
    if not process.is_own or process.started is None:
        return None
    consequences = (f"stops {_name(process)}: what it has not saved is lost", "this kernel must then be restarted")
    return Fix(f"Stop {_name(process)}", _STOP.format(pid=process.pid, started=process.started), consequences)
