"""XLA cannot find libdevice or ptxas, or they are too old."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.shared.cuda import finding_of, stack_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_NO_LIBDEVICE = "XLA cannot find CUDA's `libdevice.10.bc`, which it needs to compile for the GPU"
_NO_PTXAS = "XLA cannot find CUDA's `ptxas`, which it needs to compile for the GPU"
_OLD_PTXAS = "The `ptxas` that XLA finds is too old for this GPU or this TensorFlow"
_BAD_PTXAS = "XLA cannot rely on `ptxas` {version}"
_NO_XLA = "Until then, compile the model with `jit_compile=False`."
_NEWER = (
    (
        "Run `pip install --upgrade nvidia-cuda-nvcc-cu12` (12.8 or later for an RTX 50 card), take any older "
        "CUDA off `PATH`, and restart."
    ),
    _NO_XLA,
)
_INSTALL = (
    (
        "Install CUDA's compiler (`pip install nvidia-cuda-nvcc-cu12`, or `-cu11` before TensorFlow 2.15), "
        "and before the import set `XLA_FLAGS=--xla_gpu_cuda_data_dir=DIR`, where `DIR` holds "
        "`nvvm/libdevice`: with pip, `site-packages/nvidia/cuda_nvcc`."
    ),
    _NO_XLA,
)


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.system.stack.toolchain_link import toolchain_link

    link = toolchain_link(stack_of(scene))
    return finding_of(link) if link.cause == CAUSE.id else None


CAUSE = Cause(
    id="cuda.toolchain-missing",
    summary="XLA cannot compile for the GPU: CUDA's `libdevice` or `ptxas` is missing or too old",
    explanation=(
        "TensorFlow compiles some kernels as it runs, with two parts of CUDA's compiler. CUDA's runtime libraries, "
        "and conda's `cudatoolkit`, do not put them where XLA looks."
    ),
    check="Look for `libdevice` or `ptxas` just before the error, or run `gpudoctor check`.",
    remedies=[
        'Install CUDA\'s compiler: from TensorFlow 2.15 on, `pip install "tensorflow[and-cuda]"` includes it.',
        "Or set `XLA_FLAGS=--xla_gpu_cuda_data_dir=DIR`, where `DIR` holds `nvvm/libdevice` and `bin/ptxas`.",
        "Until then, compile the model with `jit_compile=False`.",
    ],
    signs=[
        Sign("libdevice not found at", PROOF, _NO_LIBDEVICE, advice=_INSTALL),
        Sign("libdevice is required by this HLO module", PROOF, _NO_LIBDEVICE, advice=_INSTALL),
        Sign("{libdevice.10.bc|libdevice.compute_35.10.bc} not found", PROOF, _NO_LIBDEVICE, advice=_INSTALL),
        Sign("find libdevice directory", STRONG, _NO_LIBDEVICE, at_startup=True, advice=_INSTALL),
        Sign("No PTX compilation provider is available", PROOF, _NO_PTXAS, advice=_INSTALL),
        Sign("find a suitable version of {ptxas|nvlink}", STRONG, _NO_PTXAS, advice=_INSTALL),
        Sign("Failed to launch ptxas", STRONG, _NO_PTXAS, advice=_INSTALL),
        Sign("find ptxas binary", STRONG, _NO_PTXAS, advice=_INSTALL),
        Sign("ptxas{.exe|} not found", STRONG, _NO_PTXAS, advice=_INSTALL),
        Sign("Couldnt {invoke|get} ptxas", LIKELY, _NO_PTXAS, at_startup=True, advice=_INSTALL),
        Sign(
            "Invoking GPU asm compilation is supported on Cuda non-Windows",
            LIKELY,
            _NO_PTXAS,
            at_startup=True,
            advice=_INSTALL,
        ),
        Sign(
            "ptxas {version} has a bug that we think can affect XLA",
            PROOF,
            _BAD_PTXAS,
            advice=(
                (
                    "Replace this `ptxas`, which `tensorflow[and-cuda]` may itself have brought: run `pip install "
                    '"nvidia-cuda-nvcc-cu12>=12.6.85"`, and restart.'
                ),
                _NO_XLA,
            ),
        ),
        Sign("You are using ptxas {version}, which is older", LIKELY, _BAD_PTXAS, at_startup=True, advice=_NEWER),
        Sign(
            "ptxas does not support CC {has}",
            STRONG,
            "This `ptxas` is too old for compute capability {has}",
            at_startup=True,
            advice=_NEWER,
        ),
        Sign("ptxas too old", STRONG, _OLD_PTXAS, advice=_NEWER),
        Sign("XLA requires ptxas version", PROOF, _OLD_PTXAS, advice=_NEWER),
        Sign("Unsupported .version {wanted}; current version is", PROOF, _OLD_PTXAS, advice=_NEWER),
        Sign("is not defined for option gpu-name", STRONG, _OLD_PTXAS, advice=_NEWER),
        Sign("ptxas {exited with non-zero error code|returned an error during compilation}", LIKELY),
        Sign("nvlink fatal: Input file …newer than toolkit", STRONG, "`nvlink` is older than `ptxas`", advice=_NEWER),
        Sign("Generating device code failed", LIKELY, advice=_INSTALL),
        Sign(
            "JIT compilation failed",
            LIKELY,
            when=lambda match: not match.report.has("a PTX JIT compilation failed"),
            advice=_INSTALL,
        ),
        Sign(
            "InternalError: Graph execution error: Detected at node StatefulPartitionedCall",
            HUNCH,
            when=lambda match: match.report.is_cut_off,
        ),
        Sign(
            "Relying on driver to perform ptx compilation",
            LIKELY,
            _NO_PTXAS,
            at_startup=True,
            advice=_INSTALL,
            gives_way=True,
        ),
        Sign("libdevice.compute_{target:int}.10.bc not found", PROOF, _NO_LIBDEVICE, advice=_INSTALL),
        Sign("Loaded PTX assembler is too old for", STRONG, _OLD_PTXAS, advice=_NEWER),
    ],
    examine=_examine,
)
