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
        Sign("libdevice not found at", PROOF, _NO_LIBDEVICE),
        Sign("libdevice is required by this HLO module", PROOF, _NO_LIBDEVICE),
        Sign("{libdevice.10.bc|libdevice.compute_35.10.bc} not found", PROOF, _NO_LIBDEVICE),
        Sign("find libdevice directory", STRONG, _NO_LIBDEVICE, at_startup=True),
        Sign("No PTX compilation provider is available", PROOF, _NO_PTXAS),
        Sign("find a suitable version of {ptxas|nvlink}", STRONG, _NO_PTXAS),
        Sign("Failed to launch ptxas", STRONG, _NO_PTXAS),
        Sign("find ptxas binary", STRONG, _NO_PTXAS),
        Sign("ptxas{.exe|} not found", STRONG, _NO_PTXAS),
        Sign("Couldnt {invoke|get} ptxas", LIKELY, _NO_PTXAS, at_startup=True),
        Sign("Invoking GPU asm compilation is supported on Cuda non-Windows", LIKELY, _NO_PTXAS, at_startup=True),
        Sign("ptxas {version} has a bug that we think can affect XLA", PROOF, _BAD_PTXAS),
        Sign("You are using ptxas {version}, which is older", LIKELY, _BAD_PTXAS, at_startup=True),
        Sign(
            "ptxas does not support CC {has}",
            STRONG,
            "This `ptxas` is too old for compute capability {has}",
            at_startup=True,
        ),
        Sign("ptxas too old", STRONG, _OLD_PTXAS),
        Sign("XLA requires ptxas version", PROOF, _OLD_PTXAS),
        Sign("Unsupported .version {wanted}; current version is", PROOF, _OLD_PTXAS),
        Sign("is not defined for option gpu-name", STRONG, _OLD_PTXAS),
        Sign("ptxas {exited with non-zero error code|returned an error during compilation}", LIKELY),
        Sign("nvlink fatal: Input file …newer than toolkit", STRONG, "`nvlink` is older than `ptxas`"),
        Sign("Generating device code failed", LIKELY),
        Sign("JIT compilation failed", LIKELY, when=lambda match: not match.report.has("a PTX JIT compilation failed")),
        Sign(
            "InternalError: Graph execution error: Detected at node StatefulPartitionedCall",
            HUNCH,
            when=lambda match: match.report.is_cut_off,
        ),
        Sign("Relying on driver to perform ptx compilation", LIKELY - 5, _NO_PTXAS, at_startup=True),
        Sign("libdevice.compute_{target:int}.10.bc not found", PROOF, _NO_LIBDEVICE),
        Sign("Loaded PTX assembler is too old for", STRONG, _OLD_PTXAS),
    ],
    examine=_examine,
)
