"""What PyTorch's and JAX's causes share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.frameworks.borrowing import without_tensorflow
from gpudoctor.causes.memory.shared.gpu_holders import held_by_others
from gpudoctor.causes.shared.cuda import is_symptom
from gpudoctor.core.machine import Gpu
from gpudoctor.system.cuda_releases import Version, dotted

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

RESTART = "Restart the kernel. Until then every GPU call fails, with errors that are only effects of this one."
CHOOSE_A_GPU = "On Colab, choose Runtime → Change runtime type. On Kaggle, choose Settings → Accelerator."
PASS_THE_GPU_ON = "Start a container with `--gpus all`, and check that `CUDA_VISIBLE_DEVICES` names a GPU that exists."
CLOSE_OTHERS = (
    "Shut down other notebooks and programs that use the GPU (`nvidia-smi` lists them), or choose a free GPU with "
    "`CUDA_VISIBLE_DEVICES`."
)
UPDATE_THE_DRIVER = (
    "Install a newer NVIDIA driver, and reboot: 525 or later for CUDA 12, and 580 for CUDA 13. For a container that "
    "is on the host, and for WSL in Windows."
)
OWN_LIBRARIES = (
    "Take CUDA's and cuDNN's folders off `LD_LIBRARY_PATH` (`PATH` on Windows), and start Python again, so that the "
    "libraries that pip installed are the ones to load."
)
MORE_SHARED_MEMORY = "In a container, start it with `--shm-size=1g` or `--ipc=host`."
NCCL_LOG = "Run again with `NCCL_DEBUG=INFO`, and read the first `NCCL WARN` line."
SPAWN = 'Start workers with `multiprocessing.get_context("spawn")`. Their function must then be in a `.py` file.'
KERAS_MEMORY = (
    "Halve `batch_size` until it fits. `gradient_accumulation_steps` on the optimizer keeps the effective batch.",
    'On a GPU of compute capability 7.0 or more, set the policy `"mixed_float16"`.',
)
FREE = "If it fitted before, run `%gpudoctor free`, and delete the models and results that you no longer need."


def gpu_that_failed(scene: Scene, match: Match) -> Gpu | None:
    """The first, unless the error names another."""
    named = match.report.find("{GPU|device ordinal} {index:int}")
    index = named.number("index") if named else 0
    return next((gpu for gpu in scene.machine.gpus if gpu.tensorflow_index == index), None)


def taken_by_others(scene: Scene, match: Match) -> Finding | None:
    gpu = gpu_that_failed(scene, match)
    taken = held_by_others([gpu] if gpu else [])
    return taken and without_tensorflow(taken, match)


def capability_examiner(advice: Callable[[Version], Sequence[str]]) -> Callable[[Scene, Match], Finding | None]:
    """The error seldom says which GPU it is, and the advice depends on that."""

    def examine(scene: Scene, match: Match) -> Finding | None:
        gpu = gpu_that_failed(scene, match)
        if gpu is None or gpu.compute_capability is None or is_symptom(match):
            return None
        has = f"{gpu.name or 'The GPU'} has compute capability {dotted(gpu.compute_capability)}."
        return Finding(evidence=[has], remedies=advice(gpu.compute_capability), settles=False)

    return examine
