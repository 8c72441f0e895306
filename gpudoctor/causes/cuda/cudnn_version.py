"""The cuDNN that loads does not suit TensorFlow's build."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, RULED_OUT, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.cuda import (
    CUDNN_FAILED,
    CUDNN_NOT_STARTED,
    NO_CONVOLUTION,
    NO_CUDNN,
    finding_of,
    is_caffe,
    is_ours,
    is_symptom,
    signs,
    stack_of,
)
from gpudoctor.system.cuda_releases import cudnn_version, dotted, version

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
_OLD_GPUS = (
    "On a GPU below compute capability 7.5 (GTX 10xx, P100, V100), run `pip install "
    '"nvidia-cudnn-cu12<9.11"` and restart: later releases do not run on it.'
)
_ONE_CUDNN = (
    "Keep one cuDNN: take any other off `LD_LIBRARY_PATH` (`PATH` on Windows), run `pip install "
    "--force-reinstall` on the `nvidia-cudnn` release that is installed, and restart."
)


def _says(match: Match) -> str | Finding:
    stated = version(match["loaded"]), version(match["built"])
    if not all(stated):
        return ""
    loaded, built = (it if len(it) > 1 else cudnn_version(it[0]) for it in stated)  # TensorFlow 1 printed 5103
    needed = f"cuDNN {dotted(built[:2])} or a later {built[0]}.x"
    first = f"Install {needed}"
    if built >= (8, 9):
        first += f', as with `pip install "nvidia-cudnn-cu12>={dotted(built[:2])},<{built[0] + 1}"`'
    return Finding(
        f"cuDNN {dotted(loaded)} is loaded, but this TensorFlow needs {needed}",
        remedies=[f"{first}, and restart the kernel.", *([_OLD_GPUS] if built[0] == 9 else []), *CAUSE.remedies[2:]],
    )


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.stack.library_links import cudnn_link

    if is_caffe(match):
        return None
    link = cudnn_link(stack_of(scene))
    if link.cause == CAUSE.id:
        finding = finding_of(link)
        return replace(finding, evidence=[*finding.evidence, "Memory settings make no difference to this."])
    return RULED_OUT if link.status == "ok" and is_symptom(match) else None


_MIXED = "cuDNN's own libraries come from different releases"
_CANNOT_RUN = "cuDNN cannot run its kernels, as happens with 9.11 and later on a GTX 10xx, a P100 or a V100"
_AUTOTUNER_FAILED = (
    "{Autotuner could not find any supported configs|Autotuning failed for HLO|Failed to get configs for}…cudnn",
    "Failed to determine best cudnn convolution algorithm",
)

CAUSE = Cause(
    id="cuda.cudnn-version",
    summary="The cuDNN that TensorFlow loads is not a version that it can use",
    explanation=(
        "TensorFlow needs the major version of cuDNN that it was built with, and a minor version that is no lower. "
        "With any other, it lists the GPU but fails at the first convolution or recurrent layer."
    ),
    check="Look earlier in the log for `Loaded runtime CuDNN library`, or run `gpudoctor check`.",
    remedies=[
        'Install the cuDNN of your TensorFlow release: from 2.15 on, `pip install "tensorflow[and-cuda]"` does.',
        _OLD_GPUS,
        "Remove any other cuDNN from `LD_LIBRARY_PATH` (`PATH` on Windows), since the first one found is loaded.",
        "On Colab and Kaggle, reset the runtime and keep the TensorFlow that comes with it.",
    ],
    is_narrow=True,
    signs=[
        Sign("Loaded runtime CuDNN library: {loaded} but source was compiled with: {built}", PROOF, _says),
        Sign("Loaded runtime CuDNN library: {loaded:int} (compatibility …compiled with {built:int}", PROOF, _says),
        Sign("Loaded runtime CuDNN library", PROOF - 1),
        Sign("CuDNN library {major and minor version |}needs to {have matching|match}", PROOF - 1),
        Sign("CUDNN_STATUS_{SUBLIBRARY_|}VERSION_MISMATCH", PROOF, _MIXED, advice=_ONE_CUDNN),
        Sign("libcudnn_{part}: {undefined |}symbol", PROOF, _MIXED, advice=_ONE_CUDNN),
        Sign("{Cannot|Could not} load symbol cudnn", LIKELY, _MIXED, advice=_ONE_CUDNN),
        Sign("undefined symbol: cudnn", PROOF),
        Sign("unknown cudnn status: 5003", LIKELY + 5, _CANNOT_RUN, is_ours, advice=_OLD_GPUS),
        *signs(
            _AUTOTUNER_FAILED,
            LIKELY,
            "XLA finds no cuDNN convolution that works, most often because cuDNN is too old",
            advice=(
                (
                    'Run `pip install --upgrade "nvidia-cudnn-cu12>=9.24,<10"` and restart. TensorFlow 2.21 fails like '
                    "this with cuDNN 9.3 and 9.5."
                ),
                _OLD_GPUS,
                "If the log also says that memory ran out, use a smaller batch.",
            ),
        ),
        *signs(NO_CUDNN, LIKELY),
        *signs(NO_CONVOLUTION, POSSIBLE),
        *signs((*CUDNN_NOT_STARTED, *CUDNN_FAILED), HUNCH),
        Sign("Loaded cudnn library: {loaded:int} but source was compiled against {built:int}", PROOF, _says),
        Sign(
            "could not find cudnn{call} in cudnn DSO",
            LIKELY,
            "The loaded cuDNN lacks `cudnn{call}`, which this TensorFlow calls",
        ),
    ],
    examine=_examine,
)
