"""The machine as JAX or PyTorch sees it."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.core.machine import Framework, Machine
from gpudoctor.system.gpu_numbering import cuda_visible


def as_seen_by(framework: Framework | None, machine: Machine) -> Machine:
    """Both number the GPUs as CUDA does. What TensorFlow hides or holds in the same kernel says nothing of them."""
    if framework in (None, "TensorFlow"):
        return machine
    visible = cuda_visible(machine.gpus)
    # By identity, since the MIG instances of a board share its index.
    numbers = {id(gpu): number for number, gpu in enumerate(visible or ()) if gpu}
    is_known = visible is not None and None not in visible
    gpus = tuple(
        replace(
            gpu,
            tensorflow_index=numbers.get(id(gpu)),
            tensorflow_memory=None,
            is_hidden=is_known and id(gpu) not in numbers,
        )
        for gpu in machine.gpus
    )
    notes = tuple(note for note in machine.notes if "TensorFlow" not in note)
    return replace(machine, gpus=gpus, notes=notes, framework=framework)
