"""The share of each GPU that JAX's or PyTorch's tensors take up."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.machine import Machine, TensorFlowMemory
from gpudoctor.probes import backends
from gpudoctor.system.gpu_numbering import cuda_visible


def with_tensor_memory(machine: Machine) -> Machine:
    """TensorFlow's is in the machine already, as it has numbers of its own for the GPUs."""
    readings = {}
    for backend in backends.loaded() if machine.gpus else ():
        memory = {} if backend.runs_tensorflow_ops else backend.memory()
        for number, gpu in enumerate(cuda_visible(machine.gpus) or ()):
            if gpu and (usage := memory.get(f"GPU:{number}")) and usage.peak:
                readings[gpu.index] = TensorFlowMemory(usage.current, usage.peak, backend.title)
    gpus = (replace(gpu, tensorflow_memory=readings.get(gpu.index, gpu.tensorflow_memory)) for gpu in machine.gpus)
    return replace(machine, gpus=tuple(gpus))
