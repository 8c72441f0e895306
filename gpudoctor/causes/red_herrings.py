"""The parts of an error that send people the wrong way."""

from __future__ import annotations

from gpudoctor.core.diagnosis import Diagnosis
from gpudoctor.parse import Report

# A template, what to say about it, and the causes (by prefix) for which it is no red herring.
_HERRINGS = (
    (
        "Hint: If you want to see a list of allocated",
        "The hint about allocated tensors: memory is not the cause.",
        ("memory.",),
    ),
    (
        "probably because cuDNN failed to initialize",
        "cuDNN is where this shows, not where it starts.",
        ("cuda.cudnn", "cuda.library"),
    ),
    ("[_Derived_]", "The `[_Derived_]` errors only pass the first one on.", ("runtime.",)),
    ("Unable to register cu{library} factory", "The `Unable to register … factory` lines are harmless.", ()),
)
# A live card's short traceback leaves these out.
_IN_FULL_TEXT_ONLY = tuple(
    (words, f"`{words}` only names the function that was running.", ())
    for words in ("Function call stack: {name}", "[Op:__inference_{name}]")
)
_MOST = 2


def red_herrings(report: Report, diagnosis: Diagnosis, in_full_text: bool = True) -> tuple[str, ...]:
    causes = [diagnosis.cause, *(candidate.cause for candidate in diagnosis.candidates)]
    herrings = _IN_FULL_TEXT_ONLY * in_full_text + _HERRINGS
    misleading = (herring for herring in herrings if not any(cause.startswith(herring[2]) for cause in causes))
    sightings = ((report.find(template), advice) for template, advice, _ in misleading)
    return tuple(advice.format_map(found.fields) for found, advice in sightings if found)[:_MOST]
