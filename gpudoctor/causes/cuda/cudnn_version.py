"""The cuDNN that loads does not suit TensorFlow's build."""

from __future__ import annotations

import math
import re
from dataclasses import replace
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
    AUTOTUNER_FAILED,
    CUDNN_FAILED,
    CUDNN_NOT_STARTED,
    CUDNN_RNN_FAILED,
    NO_AUTOTUNED_CONVOLUTION,
    NO_CONVOLUTION,
    NO_CUDNN,
    finding_of,
    is_caffe,
    is_ours,
    is_symptom,
    logged_capability,
    signs,
    stack_of,
)
from gpudoctor.system.cuda_releases import CUDNN_DROPS_OLD_GPUS, TURING, cudnn_version, dotted, version

if TYPE_CHECKING:
    from gpudoctor.core.checkup import Link
    from gpudoctor.scene.scene import Scene
    from gpudoctor.system.stack.facts import Stack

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
    # TensorFlow 1 printed 5103 for 5.1.3.
    loaded, built = (release if len(release) > 1 else cudnn_version(release[0]) for release in stated)
    needed = f"cuDNN {dotted(built[:2])} or a later {built[0]}.x"
    first = f"Install {needed}"
    can_limit = (9,) <= built < CUDNN_DROPS_OLD_GPUS
    for_old_gpus = [_OLD_GPUS] if can_limit and not logged_capability(match) else []
    if built >= (8, 9):
        below = dotted(CUDNN_DROPS_OLD_GPUS) if can_limit and _is_an_old_gpu(match) else built[0] + 1
        first += f', as with `pip install "nvidia-cudnn-cu12>={dotted(built[:2])},<{below}"`'
    return Finding(
        f"cuDNN {dotted(loaded)} is loaded, but this TensorFlow needs {needed}",
        remedies=[f"{first}, and restart the kernel.", *for_old_gpus, *CAUSE.remedies[2:]],
    )


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    from gpudoctor.system.stack.library_links import cudnn_link

    if is_caffe(match):
        return None
    stack = stack_of(scene)
    link = cudnn_link(stack)
    if link.cause == CAUSE.id:
        finding = finding_of(link)
        return replace(finding, evidence=[*finding.evidence, "Memory settings make no difference to this."])
    if link.status != "ok":
        return None
    if match.report.has(*NO_AUTOTUNED_CONVOLUTION) and (newer := _newer_for_2_21(stack, link)):
        return newer
    is_vague = is_symptom(match) or match.report.has(*NO_AUTOTUNED_CONVOLUTION, *CUDNN_RNN_FAILED, "status: 5003")
    return RULED_OUT if is_vague and (stack.capabilities or is_symptom(match)) else None


def _newer_for_2_21(stack: Stack, link: Link) -> Finding | None:
    """Offer a cuDNN that is known to work. No report says whether those between it and the failing ones do."""
    from gpudoctor.system.stack import installs

    build = stack.cuda_build
    wanted = build and installs.cudnn_wheel(stack, build)
    if not (build and wanted and version(link.found)[:2] < installs.lowest_allowed(wanted)[:2]):
        return None
    fix, steps = installs.install_cuda(stack, build, only="cudnn")
    headline = f"XLA finds no convolution that works with cuDNN {link.found}, which may be too old for {build.name}"
    return Finding(headline, link.notes, [fix], remedies=steps, settles=False)


_MIXED = "cuDNN's own libraries come from different releases"
_CANNOT_RUN = "cuDNN cannot run its kernels, as happens with 9.11 and later on a GTX 10xx, a P100 or a V100"
_NO_AUTOTUNING = (
    "XLA finds no cuDNN convolution that works, most often because cuDNN does not suit the GPU or the build"
)
_NEWER = (
    'On a GPU of compute capability 7.5 or more, run `pip install "nvidia-cudnn-cu12>=9.24,<10"` and restart. '
    "TensorFlow 2.21 fails like this with cuDNN 9.3 and 9.5."
)
_WITHOUT_CUDNN = "To do without cuDNN, which is slower, give the layer `use_cudnn=False` (Keras 3)."
_LARGE_RNN = 2**27  # values in one gate's activations; with half a GiB each, it is memory that runs out


def _is_an_old_gpu(match: Match) -> bool:
    return () < logged_capability(match) < TURING


def _is_dropped(match: Match) -> bool:
    """The log shows both an old GPU and a cuDNN that has no kernels for it."""
    loaded = match.report.find("Loaded cuDNN version {number:int}")
    return bool(loaded and _is_an_old_gpu(match) and cudnn_version(loaded.number("number")) >= CUDNN_DROPS_OLD_GPUS)


def _may_be_dropped(match: Match) -> bool:
    return is_ours(match) and (_is_an_old_gpu(match) or not logged_capability(match))


def _for_the_autotuner(match: Match) -> list[str]:
    if logged_capability(match):
        return [_OLD_GPUS if _is_an_old_gpu(match) else _NEWER]
    return [_NEWER, _OLD_GPUS, "If the log also says that memory ran out, use a smaller batch."]


def _shows_no_op(match: Match) -> bool:
    """The op is often cut from a pasted error. One that is shown, and is not cuDNN's, has another cause."""
    return is_ours(match) and not re.search(r"%[a-z]", match.passage.text)


def _is_a_small_rnn(match: Match) -> bool:
    sizes = match.report.find("batch_size, cell_num_units]: {sizes:shape}")
    layers, _, *others = (sizes.shape("sizes") if sizes else ())[:6] or (1, 1)
    return is_ours(match) and math.prod(size or 1 for size in (layers, *others)) < _LARGE_RNN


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
        Sign("Loaded runtime CuDNN library", PROOF, gives_way=True),
        Sign("CuDNN library {major and minor version |}needs to {have matching|match}", PROOF, gives_way=True),
        Sign("CUDNN_STATUS_{SUBLIBRARY_|}VERSION_MISMATCH", PROOF, _MIXED, advice=_ONE_CUDNN),
        Sign("libcudnn_{part}: {undefined |}symbol", PROOF, _MIXED, advice=_ONE_CUDNN),
        Sign("{Cannot|Could not} load symbol cudnn", LIKELY, _MIXED, advice=_ONE_CUDNN),
        Sign("undefined symbol: cudnn", PROOF),
        *(
            Sign(template, STRONG, _CANNOT_RUN, _may_be_dropped, advice=_OLD_GPUS, gives_way=True)
            for template in ("unknown cudnn status: 5003", "CUDNN_STATUS_EXECUTION_FAILED_CUDART")
        ),
        *(
            Sign(
                template,
                STRONG,
                _CANNOT_RUN,
                lambda match: is_ours(match) and _is_dropped(match),
                advice=_OLD_GPUS,
            )
            for template in (*NO_AUTOTUNED_CONVOLUTION, *NO_CONVOLUTION, *CUDNN_RNN_FAILED, *CUDNN_FAILED)
        ),
        *signs(NO_AUTOTUNED_CONVOLUTION, LIKELY, _NO_AUTOTUNING, advice=_for_the_autotuner),
        *(
            Sign(template, POSSIBLE, _NO_AUTOTUNING, _shows_no_op, advice=_for_the_autotuner)
            for template in AUTOTUNER_FAILED
        ),
        Sign(
            "Failed to call DoRnn{Forward|Backward}",
            LIKELY,
            "cuDNN fails to run a recurrent layer, most often because it does not suit the GPU or the build",
            _is_a_small_rnn,
            advice=(_OLD_GPUS, "If memory ran out, use a smaller batch or shorter sequences.", _WITHOUT_CUDNN),
        ),
        *signs(CUDNN_RNN_FAILED, HUNCH),
        Sign(
            "Sequence lengths for RNN are required from CUDNN 9.0",
            STRONG,
            "This recurrent layer calls cuDNN in a way that cuDNN 9 no longer has",
            advice="Upgrade `keras`, or `tf_keras`, to the release of your TensorFlow, and build the model again.",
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
