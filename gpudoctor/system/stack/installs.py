"""Which releases to install: only those that suit both the GPUs and the framework. Sources: docs/checkup.md."""

from __future__ import annotations

import sys
from typing import Literal

from packaging.requirements import Requirement

from gpudoctor.core.diagnosis import Fix
from gpudoctor.system.cuda_releases import (
    BLACKWELLS_CUDA,
    CUDNN_DROPS_OLD_GPUS,
    FOR_BLACKWELL,
    TURING,
    Version,
    dotted,
    first_cuda_for,
    version,
)
from gpudoctor.system.stack import remedies
from gpudoctor.system.stack.build import Build
from gpudoctor.system.stack.facts import Stack

_Part = Literal["", "cudnn", "cuda-nvcc"]  # "" is all of CUDA, with cuDNN

OLDEST_FOR_JAX = (5, 2)
_OLDEST_FOR_TENSORFLOW = (6, 0)  # of the newest release
_CUDNN_FOR_OLD_GPUS = f"nvidia-cudnn-cu12<{dotted(CUDNN_DROPS_OLD_GPUS)}"
_LAST_PYTHON_FOR_METAL = (3, 12)
_JAX_ON_WINDOWS = "JAX uses no GPU on native Windows. Use WSL."
_FOR_ARM = (
    "On ARM Linux, PyPI's TensorFlow is built for the CPU only. Use NVIDIA's TensorFlow container, or on a Jetson "
    "NVIDIA's wheel for your JetPack."
)


def has_old_gpu(stack: Stack) -> bool:
    return any(capability < TURING for capability in stack.capabilities)


def _has_blackwell(stack: Stack) -> bool:
    return any(first_cuda_for(capability) >= BLACKWELLS_CUDA for capability in stack.capabilities)


def lowest_allowed(wanted: Requirement) -> Version:
    return max((version(limit.version) for limit in wanted.specifier if limit.operator in (">=", "==")), default=())


def cudnn_wheel(stack: Stack, build: Build) -> Requirement | None:
    """The build's own requirement, narrowed where that lets in a release that fails. None if no release suits."""
    wanted = build.cuda_wheel("cudnn")
    if wanted is None or (lowest := lowest_allowed(wanted))[:1] != (9,):
        return wanted
    is_2_21 = build.framework == "tensorflow" and version(build.version)[:2] == (2, 21)
    if not has_old_gpu(stack):
        return Requirement(f"{wanted.name}>=9.24,<10") if is_2_21 else wanted
    if lowest >= CUDNN_DROPS_OLD_GPUS or not wanted.name.endswith("cu12"):
        return None
    if any(limit.operator == "==" for limit in wanted.specifier):
        return wanted
    return Requirement(f"{wanted.name}>={'9.10.2.21' if is_2_21 else dotted(lowest)},<{dotted(CUDNN_DROPS_OLD_GPUS)}")


def install_cuda(stack: Stack, build: Build, only: _Part = "") -> tuple[Fix | None, tuple[str, ...]]:
    """The cell, if one can do it, and the steps that give TensorFlow its CUDA, or only one part of that."""
    platform = stack.platform
    if obstacle := _cannot_run(stack, build):
        return None, (obstacle,)
    fix = _installing_cell(stack, build, only)
    steps = list(remedies.as_steps(fix, platform))
    if fix is None:
        steps.insert(0, _from_the_archive(stack, build, only))
    if platform.kind == "container":
        steps.append(f"Or build on the image `tensorflow/tensorflow:{build.version or 'latest'}-gpu`.")
    return fix, tuple(steps)


def _installing_cell(stack: Stack, build: Build, only: _Part) -> Fix | None:
    cuda = dotted(build.cuda)
    parts = {
        "": f"CUDA {cuda} and cuDNN",
        "cudnn": "a cuDNN that suits this GPU",
        "cuda-nvcc": f"CUDA {cuda}'s compiler",
    }
    title = f"Install {parts[only]} for {build.name}"
    if (wheels := _wheels(stack, build, only)) and not build.by_conda:
        return remedies.install(title, *wheels)
    if not stack.platform.in_conda or only == "cuda-nvcc":
        return None
    toolkit = f"{'cudatoolkit' if build.cuda < (12,) else 'cuda-libraries'}=={cuda}.*"
    cudnn = "cudnn"
    if build.cudnn:
        cudnn += f">={dotted(build.cudnn)},<{dotted(_cudnn_limit(stack, build)) or build.cudnn[0] + 1}"
    return remedies.install(title, *([cudnn] if only else [toolkit, cudnn]), tool="conda")


def _from_the_archive(stack: Stack, build: Build, only: _Part) -> str:
    if only == "cuda-nvcc":
        return f"Install CUDA {dotted(build.cuda)}'s compiler from NVIDIA's archive."
    limit = _cudnn_limit(stack, build)
    cudnn = f"cuDNN {dotted(build.cudnn)}" + (f" (not {dotted(limit)} or later)" if limit else "")
    what = cudnn if only else f"CUDA {dotted(build.cuda)} and {cudnn}"
    where = f"put the library folder first on `{stack.platform.library_variable}` before Jupyter starts"
    return f"Install {what} from NVIDIA's archive, and {where}."


def _cudnn_limit(stack: Stack, build: Build) -> Version:
    """The first release of the build's major version that the GPUs cannot run; empty if there is none."""
    return CUDNN_DROPS_OLD_GPUS if has_old_gpu(stack) and build.cudnn[:1] == (9,) else ()


def gpu_build(stack: Stack) -> tuple[list[str], str]:
    """The requirements that give the framework its NVIDIA GPU, or else what to do in their place."""
    oldest = min(stack.capabilities, default=TURING)
    limits = [_CUDNN_FOR_OLD_GPUS] if has_old_gpu(stack) else []
    if stack.framework == "torch":
        return [], pytorch_build_for(stack)
    if stack.platform.system == "windows":
        return [], remedies.USE_WSL if stack.framework == "tensorflow" else _JAX_ON_WINDOWS
    if stack.framework == "jax":
        if oldest < OLDEST_FOR_JAX:
            return [], f"JAX needs compute capability {dotted(OLDEST_FOR_JAX)} or more, so use the CPU."
        release = f"=={stack.build.version}" if stack.build and "cuda12" in stack.build.extras else ""
        return [f"jax[cuda12]{release}", *limits], ""
    if stack.platform.is_arm:
        return [], _FOR_ARM
    if oldest < _OLDEST_FOR_TENSORFLOW:
        return [], remedies.FOR_AN_OLD_GPU
    if _has_blackwell(stack):
        return [], FOR_BLACKWELL
    return ["tensorflow[and-cuda]", *limits], ""


def pytorch_build_for(stack: Stack) -> str:
    """Name the build that suits the GPUs. PyPI has one of each release, and the others are on PyTorch's index."""
    if any(capability < (5, 0) for capability in stack.capabilities):
        return "No current PyTorch has kernels below compute capability 5.0, so use the CPU."
    if has_old_gpu(stack):
        cuda = "CUDA 12.6, the last with kernels below compute capability 7.5"
    elif _has_blackwell(stack):
        cuda = "CUDA 12.8 or later"
    else:
        cuda = f"CUDA {version(stack.machine.driver_cuda)[0]}" if stack.machine.driver_cuda else "CUDA"
    return f"Install a PyTorch that was built for {cuda}. pytorch.org/get-started/locally gives the command."


def install_metal(stack: Stack) -> tuple[Fix | None, tuple[str, ...]]:
    if not stack.platform.is_arm or sys.version_info[:2] > _LAST_PYTHON_FOR_METAL:
        return None, (
            f"`tensorflow-metal` 1.2 needs Apple silicon, an arm64 Python up to {dotted(_LAST_PYTHON_FOR_METAL)}, and "
            "TensorFlow 2.18.1. PyTorch needs no plug-in for this GPU, and Keras 3 runs on it.",
        )
    fix = remedies.install(
        "Install a TensorFlow and a plug-in that match", "tensorflow==2.18.1", "tensorflow-metal>=1.2"
    )
    return fix, remedies.as_steps(fix, stack.platform)


def _wheels(stack: Stack, build: Build, only: str) -> list[object]:
    cudnn = cudnn_wheel(stack, build)
    if only:
        return list(filter(None, [cudnn if only == "cudnn" else build.cuda_wheel(only)]))
    if cudnn is None:
        return []
    if "tensorrt" in build.requirements:  # before 2.16 the extra also asks for releases that pip cannot get
        return [wanted for name, wanted in build.requirements.items() if name.startswith("nvidia-")]
    whole = f"{build.distribution}[and-cuda]=={build.version}"
    return [whole] if cudnn == build.cuda_wheel("cudnn") else [whole, cudnn]


def _cannot_run(stack: Stack, build: Build) -> str:
    """What to do if no library would make this build work on any of the GPUs."""
    capabilities = stack.capabilities
    if capabilities and build.capabilities and max(capabilities) < build.capabilities[0]:
        return remedies.FOR_AN_OLD_GPU
    if capabilities and build.cuda < BLACKWELLS_CUDA <= first_cuda_for(min(capabilities)):
        return FOR_BLACKWELL
    return ""
