"""What the GPU's causes share: symptoms that have several causes, and the way from a check-up link to a finding."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Advice, Finding, Match, Sign, Weight
from gpudoctor.parse.phrase import phrase

if TYPE_CHECKING:
    from gpudoctor.core.checkup import Link
    from gpudoctor.scene.scene import Scene
    from gpudoctor.system.stack.facts import Stack

NO_CUDNN = (
    "Fail to find the dnn implementation",
    "DNN library {is not found|initialization failed}",
    "No DNN {in stream executor|support for stream}",
    "{StreamExecutor|ThenRnnForward|ThenRnnBackward} without DNN support",
    "Failed to initialize DNN support",
    "Dnn is not supported",
    "RET_CHECK failure …dnn_support != nullptr",
    "Check failed: stream->parent()->Get{Convolve|Rnn}…Algorithms",
)
NO_CONVOLUTION = (
    "Failed to get convolution algorithm",
    "No algorithm {without scratch |}worked",
    "cuDNN {Backward Filter function |Backward Data function |}launch failure",
    "dnn Pool{Forward|Backward} launch failed",
)
NO_BLAS = (
    "Blas {routine} launch failed",
    "StreamExecutor without BLAS support",
    "No BLAS support {for|in} stream",
    "Failed to initialize BLAS{LT|} support",
    "failed to run cuBLAS routine",
)
AUTOTUNER_FAILED = (
    "Autotuner could not find any supported configs",
    "Autotuning failed for {HLO|instruction group}",
    "No supported config{s|} found for HLO",
    "Failed to get configs for",
)
NO_AUTOTUNED_CONVOLUTION = (
    *(f"{template}…cudnn" for template in AUTOTUNER_FAILED),
    "Failed to determine best cudnn convolution algorithm",
    "All algorithms tried for…cudnn",
)
CUDNN_RNN_FAILED = ("Failed to call {Do|Then}Rnn{Forward|Backward}",)
CUDNN_NOT_STARTED = ("CUDNN_STATUS_NOT_INITIALIZED",)
CUDNN_FAILED = ("CUDNN_STATUS_{INTERNAL_ERROR|EXECUTION_FAILED}",)
_CAPABILITY = re.compile(r"compute ?capability:? (\d\d?)\.(\d)|major: (\d\d?) minor: (\d)")
FIRST_GPU = re.compile(r"""(?:_devices\(['"]GPU['"]\)|physical_\w*|\bgpus?(?:_devices|_list)?)\[0\]""", re.I)
SYMPTOMS = (*NO_CUDNN, *NO_CONVOLUTION, *NO_BLAS, *CUDNN_NOT_STARTED, *CUDNN_FAILED)


def signs(
    templates: Iterable[str], weight: Weight, says: str = "", advice: Advice = (), gives_way: bool = False
) -> list[Sign]:
    return [Sign(template, weight, says, when=is_ours, advice=advice, gives_way=gives_way) for template in templates]


def is_symptom(match: Match) -> bool:
    """Whether the match is only one of the shared symptoms, which a probe may overrule."""
    return any(next(phrase(template).find_in(match.text, match.text.lower()), None) for template in SYMPTOMS)


def is_ours(match: Match) -> bool:
    """Whether the error may be TensorFlow's. Other libraries print CUDA's messages too, but need other remedies."""
    report = match.report
    foreign = report.ran_through("/cupy/", "/paddle/") or report.has("CudaAPIError:")
    return report.from_tensorflow or not foreign


def logged_capability(match: Match) -> tuple[int, ...]:
    found = _CAPABILITY.search(match.report.lowered)
    return tuple(int(part) for part in found.groups() if part) if found else ()


def is_caffe(match: Match) -> bool:
    report = match.report
    return report.has("Check failed: {status|error} == {expected} ({code:int} vs. 0)") or "caffe::" in report.lowered


def stack_of(scene: Scene) -> Stack:
    from gpudoctor.system.stack.facts import Stack  # explaining text needs none of the probes

    return Stack(scene.machine, scene.budget)


def finding_of(link: Link) -> Finding:
    verdict, *evidence = link.notes
    return Finding(verdict.removesuffix("."), evidence, [link.fix], remedies=link.remedies, probed=True)


def takes_the_first_gpu(match: Match) -> bool:
    frames = match.report.user_frames
    source = frames[-1].source if frames else match.report.text  # people also paste the line by itself
    return bool(
        FIRST_GPU.search(source) and re.search(r"\btf\.|tensorflow|memory_growth|_devices\(", match.report.text)
    )
