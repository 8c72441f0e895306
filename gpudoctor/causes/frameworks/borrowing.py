"""Use the general causes' signs for another framework, without what they say about TensorFlow."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Cause, Finding, Match, RuledOut, Sign
from gpudoctor.core.diagnosis import Evidence

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TENSORFLOWS = re.compile(r"(?i:tensorflow)|\btf[.-]|\bTF_|Caffe|nvidia-cudnn")
_KERAS = re.compile(r"(?i:keras)|mixed_float16")
_PROBED_THROUGH_KERAS = "memory.gpu-oom"


def joined(own: Cause, general: Cause, is_plain: bool) -> Cause:
    """The framework's own cause, which also answers to the general one's signs."""

    def examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
        knows_the_model = not is_plain and general.id == _PROBED_THROUGH_KERAS
        finding = general.examine(scene, match) if general.examine and knows_the_model else None
        return finding or (own.examine(scene, match) if own.examine else None)

    return replace(own, signs=[*own.signs, *map(_borrowed, general.signs)], examine=examine)


def without_tensorflow(finding: Finding, match: Match) -> Finding:
    """The finding without the parts that speak of TensorFlow, or of Keras where that did not run."""
    evidence = [fact if isinstance(fact, Evidence) else Evidence(fact) for fact in finding.evidence]
    return replace(
        finding,
        headline=finding.headline if _holds([finding.headline], match) else "",
        evidence=[fact for fact in evidence if _holds([fact.text], match)],
        fixes=[fix for fix in finding.fixes if fix and _holds([fix.code], match)],
        remedies=finding.remedies if _holds(finding.remedies, match) else (),
    )


def _borrowed(sign: Sign) -> Sign:
    """The sign without what it says of TensorFlow. It gives way to the framework's own sign for the same words."""

    def says(match: Match) -> Finding:
        said = sign.says.format_map(match.fields) if isinstance(sign.says, str) else sign.says(match)
        return without_tensorflow(Finding(said) if isinstance(said, str) else said, match)

    def advice(match: Match) -> Sequence[str]:
        lines = sign.advice_for(match)
        return lines if _holds(lines, match) else ()

    return replace(sign, says=says, advice=advice, gives_way=True)


def _holds(lines: Sequence[str], match: Match) -> bool:
    text = " ".join(lines)
    return not _TENSORFLOWS.search(text) and not (match.report.is_plain and _KERAS.search(text))
