"""Which releases to install: only those that suit both the GPUs and the framework. Sources: docs/checkup.md."""

from __future__ import annotations

import sys

from packaging.requirements import Requirement

from gpudoctor.core.diagnosis import Fix
from gpudoctor.system.cuda_releases import (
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

OLDEST_FOR_JAX = (5, 2)
_OLDEST_FOR_TENSORFLOW = (6, 0)  # of the newest release
_BLACKWELLS_CUDA = (12, 8)
_CUDNN_FOR_OLD_GPUS = f"nvidia-cudnn-cu12<{dotted(CUDNN_DROPS_OLD_GPUS)}"
_LAST_PYTHON_FOR_METAL = (3, 12)
_FOR_ARM = (
    "On ARM Linux, PyPI's TensorFlow is built for the CPU only. Use NVIDIA's TensorFlow container, or on a Jetson "
    "NVIDIA's wheel for your JetPack."
)


def has_old_gpu(stack: Stack) -> bool:
    return any(capability < TURING for capability in stack.capabilities)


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


def install_cuda(stack: Stack, build: Build, only: str = "") -> tuple[Fix | None, tuple[str, ...]]:
    """The cell, if one can do it, and the steps that give TensorFlow its CUDA, or one library such as "cudnn"."""
    platform = stack.platform
    if obstacle := _cannot_run(stack, build):
        return None, (obstacle,)
    cuda, cudnn = dotted(build.cuda), dotted(build.cudnn)
    below = CUDNN_DROPS_OLD_GPUS if has_old_gpu(stack) and build.cudnn[:1] == (9,) else ()
    a_cudnn = f"cuDNN {cudnn}" + (f" (not {dotted(below)} or later)" if below else "")
    what = {"": f"CUDA {cuda} and {a_cudnn}", "cudnn": a_cudnn}.get(only, f"CUDA {cuda}'s compiler")
    named = {"": f"CUDA {cuda} and cuDNN", "cudnn": "a cuDNN that suits this GPU"}.get(only, what)
    title, fix = f"Install {named} for {build.name}", None
    if (wheels := _wheels(stack, build, only)) and not build.by_conda:
        fix = remedies.install(title, *wheels)
    elif platform.in_conda and only != "cuda-nvcc":
        toolkit = f"{'cudatoolkit' if build.cuda < (12,) else 'cuda-libraries'}=={cuda}.*"
        library = f"cudnn>={cudnn},<{dotted(below) or build.cudnn[0] + 1}" if build.cudnn else "cudnn"
        fix = remedies.install(title, *([] if only else [toolkit]), library, tool="conda")
    steps = list(remedies.as_steps(fix, platform))
    if fix is None:
        where = f", and put the library folder first on `{platform.library_variable}` before Jupyter starts"
        steps.insert(0, f"Install {what} from NVIDIA's archive{'' if only == 'cuda-nvcc' else where}.")
    if platform.kind == "container":
        steps.append(f"Or build on the image `tensorflow/tensorflow:{build.version or 'latest'}-gpu`.")
    return fix, tuple(steps)


def gpu_build(stack: Stack) -> tuple[list[str], str]:
    """The requirements that give the framework its NVIDIA GPU, or else what to do in their place."""
    oldest = min(stack.capabilities, default=TURING)
    limits = [_CUDNN_FOR_OLD_GPUS] if has_old_gpu(stack) else []
    if stack.framework == "torch":
        return [], pytorch_build_for(stack)
    if stack.platform.system == "windows":
        return (
            [],
            remedies.USE_WSL if stack.framework == "tensorflow" else "JAX uses no GPU on native Windows. Use WSL.",
        )
    if stack.framework == "jax":
        if oldest < OLDEST_FOR_JAX:
            return [], f"JAX needs compute capability {dotted(OLDEST_FOR_JAX)} or more, so use the CPU."
        release = f"=={stack.build.version}" if stack.build and "cuda12" in stack.build.extras else ""
        return [f"jax[cuda12]{release}", *limits], ""
    if stack.platform.is_arm:
        return [], _FOR_ARM
    if oldest < _OLDEST_FOR_TENSORFLOW:
        return [], remedies.FOR_AN_OLD_GPU
    if any(first_cuda_for(capability) >= _BLACKWELLS_CUDA for capability in stack.capabilities):
        return [], FOR_BLACKWELL
    return ["tensorflow[and-cuda]", *limits], ""


def pytorch_build_for(stack: Stack) -> str:
    """PyPI has one build of each release, and the others are on PyTorch's own index."""
    if any(capability < (5, 0) for capability in stack.capabilities):
        return "No current PyTorch has kernels below compute capability 5.0, so use the CPU."
    if has_old_gpu(stack):
        cuda = "CUDA 12.6, the last with kernels below compute capability 7.5"
    elif any(first_cuda_for(capability) >= _BLACKWELLS_CUDA for capability in stack.capabilities):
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
    if capabilities and build.cuda < _BLACKWELLS_CUDA <= first_cuda_for(min(capabilities)):
        return FOR_BLACKWELL
    return ""
