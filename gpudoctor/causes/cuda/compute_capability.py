"""The GPU is too old or too new for the build."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import (
    HUNCH,
    LIKELY,
    POSSIBLE,
    PROOF,
    RULED_OUT,
    STRONG,
    Cause,
    Finding,
    Match,
    RuledOut,
    Sign,
)
from gpudoctor.causes.shared.cuda import (
    SYMPTOMS,
    finding_of,
    is_caffe,
    is_ours,
    is_symptom,
    logged_capability,
    signs,
    stack_of,
)
from gpudoctor.core.machine import Gpu
from gpudoctor.system.cuda_releases import (
    BLACKWELLS_CUDA,
    FOR_BLACKWELL,
    OLDEST_FOR_CUDNN,
    Version,
    dotted,
    first_cuda_for,
    version,
)

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NO_KERNELS = "This build has no kernels for the GPU's compute capability"
_OLD_CUDA = re.compile(r"opened (?:dynamic|cuda) library (?:libcu(?:dart|blas)\.so\.|cu(?:dart|blas)64_)(9|10)")
_FOR_AN_OLD_GPU = "For an old GPU, use an older TensorFlow that still supports it, or build from source."
_FOR_TENSORFLOW_1 = "For TensorFlow 1 code, use NVIDIA's build of 1.15, `nvidia-tensorflow`."


def _has_outgrown_its_cuda(match: Match) -> bool:
    return bool(_OLD_CUDA.search(match.report.lowered)) and first_cuda_for(logged_capability(match)) >= (11,)


def _says_outgrown(match: Match) -> str:
    capability = logged_capability(match)
    needed = dotted(first_cuda_for(capability))
    return (
        f"The GPU has compute capability {dotted(capability)}, which needs CUDA {needed}, but an older CUDA is loaded"
    )


def _says_no_kernels(match: Match) -> str | Finding:
    capability = logged_capability(match)
    headline = f"{_NO_KERNELS}, {dotted(capability)}" if capability else _NO_KERNELS
    return Finding(headline, remedies=_caffe_settings(capability)) if is_caffe(match) else headline


def _advises(match: Match) -> list[str]:
    target = match.fields.get("target", "").rpartition("_")[2]
    capability = divmod(int(target), 10) if target.isdigit() else version(match.fields.get("has"))
    capability = capability or logged_capability(match)
    if not capability:
        return [FOR_BLACKWELL, _FOR_AN_OLD_GPU]
    needed = first_cuda_for(capability)
    if needed >= BLACKWELLS_CUDA:
        return [FOR_BLACKWELL]
    if needed >= (11,):
        newer = 'from 2.15 on, `pip install --upgrade "tensorflow[and-cuda]"` gets one'
        return [f"Use a TensorFlow built with CUDA {dotted(needed)} or later: {newer}.", _FOR_TENSORFLOW_1]
    return [f"Build TensorFlow from source for compute capability {dotted(capability)}, or use an older release."]


def _says_caffe(match: Match) -> Finding:
    headline = "cuDNN does not start, which in Caffe often means a GPU below compute capability 3.0"
    return Finding(headline, remedies=_caffe_settings(()))


def _caffe_settings(capability: Version) -> list[str]:
    """The build settings for this GPU, or for any if its capability is unknown."""
    number = "".join(map(str, capability)) or "XY"
    targets = [("20", "20"), ("20", "21")] if capability == (2, 1) else [(number, number)]  # there is no compute_21
    make = " ".join(f"-gencode arch=compute_{virtual},code=sm_{real}" for virtual, real in targets)
    props = ";".join(f"compute_{virtual},sm_{real}" for virtual, real in targets)
    steps = [
        f"In `Makefile.config`, set `CUDA_ARCH := {make}`{'' if capability else ' for compute capability X.Y'}.",
        f"On Windows, set `<CudaArchitecture>{props}</CudaArchitecture>` in `CommonSettings.props`.",
    ]
    if capability < OLDEST_FOR_CUDNN:
        steps.append(
            "Below 3.0, turn cuDNN off: comment out `USE_CUDNN := 1` in `Makefile.config`, "
            "or set `<UseCuDNN>false</UseCuDNN>` in `CommonSettings.props`. CUDA 8 is the last for such a GPU."
        )
    return [*steps, "Then rebuild Caffe from clean (`make clean && make all`)."]


def _examine_caffe(gpus: list[Gpu], match: Match) -> Finding | RuledOut | None:
    known = {gpu.compute_capability: gpu for gpu in gpus if gpu.compute_capability}
    if not known:
        return None
    oldest = min(known)
    has = f"{known[oldest].name or 'The GPU'} has compute capability {dotted(oldest)}"
    if "cudnn" not in match.text.lower() and not is_symptom(match):
        return Finding(f"{has}, for which this Caffe has no kernels", remedies=_caffe_settings(oldest), settles=False)
    if oldest >= OLDEST_FOR_CUDNN:
        return RULED_OUT if is_symptom(match) else None
    return Finding(f"{has}, but cuDNN needs {dotted(OLDEST_FOR_CUDNN)}", remedies=_caffe_settings(oldest), probed=True)


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.stack.hardware_links import capability_link

    stack = stack_of(scene)
    if is_caffe(match):
        return _examine_caffe(stack.gpus, match)
    link = capability_link(stack)
    if link.status == "broken" or (link.status == "warning" and not is_symptom(match)):
        return finding_of(link)
    return RULED_OUT if link.status == "ok" and is_symptom(match) else None


CAUSE = Cause(
    id="cuda.compute-capability",
    summary="The GPU is too old or too new for this build",
    explanation=(
        "GPU code is compiled for given generations of GPU, numbered by compute capability. "
        "An older GPU cannot run it. A newer one needs it translated, which fails when the build's CUDA is too old."
    ),
    check="Compare `nvidia-smi --query-gpu=compute_cap --format=csv` with the build's: `gpudoctor check` does.",
    remedies=[
        "For a new GPU, use a TensorFlow that was built with a CUDA that knows it, such as NVIDIA's container.",
        "For an old GPU, use an older TensorFlow that still supports it, or the CPU.",
        "Or build from source for this GPU's compute capability.",
    ],
    signs=[
        Sign(
            "compute capability {has}. The minimum required Cuda capability is {needs}",
            PROOF,
            "The GPU has compute capability {has}, but this TensorFlow needs {needs} or more",
            at_startup=True,
            advice=_advises,
        ),
        Sign(
            "Ignoring {visible |}gpu device …with {Cuda |}{multiprocessor|core} count: {cores:int}",
            STRONG,
            "TensorFlow skips a GPU with {cores} multiprocessors, unless `TF_MIN_GPU_MULTIPROCESSOR_COUNT` allows it",
            at_startup=True,
            advice="Set `TF_MIN_GPU_MULTIPROCESSOR_COUNT={cores}` before importing TensorFlow.",
        ),
        Sign(
            "not built with CUDA kernel binaries compatible with compute capability {has}",
            STRONG,
            "The GPU has compute capability {has}, for which this TensorFlow has no compiled kernels",
            at_startup=True,
            advice=_advises,
        ),
        *(
            Sign(template, weight, _says_no_kernels, is_ours, advice=_advises)
            for template, weight in (
                ("no kernel image is available for execution", PROOF),
                ("CUDA_ERROR_{NO_BINARY_FOR_GPU|INVALID_PTX}", PROOF),
                ("device kernel image is invalid", STRONG),
                ("CUDA_ERROR_INVALID_IMAGE", STRONG),
                ("a PTX JIT compilation failed", STRONG),
                ("invalid device function", STRONG),
                ("{CUDNN|CUBLAS}_STATUS_{NOT_SUPPORTED_|}ARCH_MISMATCH", PROOF),
                ("cuLaunchKernel(…failed with CUDA_ERROR_INVALID_HANDLE", LIKELY),
            )
        ),
        Sign(
            "Unsupported gpu architecture {target}",
            STRONG,
            "This CUDA compiler does not know `{target}`",
            advice=_advises,
        ),
        Sign("Check failed: …CUDNN_STATUS_NOT_INITIALIZED", LIKELY, _says_caffe, is_caffe),
        *(
            Sign(template, PROOF, _says_outgrown, _has_outgrown_its_cuda, advice=_advises, gives_way=True)
            for template in SYMPTOMS
        ),
        *signs(["Blas {routine} launch failed"], POSSIBLE, advice=_advises),
        *signs(SYMPTOMS, HUNCH),
        Sign(
            "PTX version {version} does not support target sm_{target:int}",
            PROOF,
            "This TensorFlow writes PTX {version}, which is too old for the GPU (`sm_{target}`)",
            is_ours,
            advice=_advises,
        ),
    ],
    examine=_examine,
)
