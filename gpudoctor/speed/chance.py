"""Whether a stage of a pipeline may give something else the next time, as its graph shows."""

from __future__ import annotations

import re

from gpudoctor.probes.pipeline import Stage

_CHANGING = re.compile(
    r"^(?!Stateless).*(?:Random|Multinomial|TruncatedNormal|SampleDistorted|^Rng|CandidateSampler)"
    r"|VariableOp|^Resource|Timestamp|LookupTable(?:Insert|Remove)|ShuffleDataset"
)


def draws(stage: Stage) -> bool:
    """A variable counts too: it may hold a seed, or a setting that a callback changes."""
    return stage.kind in ("random", "directed_interleave") or any(map(_CHANGING.search, stage.ops))


def calls_python(stage: Stage) -> bool:
    return any("PyFunc" in op for op in stage.ops)
