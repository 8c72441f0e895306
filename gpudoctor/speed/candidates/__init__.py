"""Edits that may make a cell faster. Each states when it keeps the meaning; the search measures whether it gains."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from gpudoctor.core.containment import contained
from gpudoctor.speed.candidates import (
    batching,
    graph_loops,
    loaders,
    numbers,
    pipelines,
    retracing,
    settings,
    small_calls,
    tracing,
)
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING

# Each with the parts of the time that it can save.
_PROPOSERS: list[tuple[Callable[[Profile], Iterable[Candidate]], tuple[int, ...]]] = [
    (pipelines.propose, (DATA,)),
    (retracing.propose, (TRACING,)),
    (settings.without_eager_mode, (PYTHON,)),
    (tracing.propose, (PYTHON,)),
    (small_calls.propose, (PYTHON,)),
    (batching.propose, (PYTHON,)),
    (settings.with_longer_executions, (PYTHON, ARITHMETIC, DATA)),  # short steps tell more than the shares
    (graph_loops.propose, (PYTHON, ARITHMETIC, DATA)),
    (loaders.propose, (DATA,)),
    (loaders.propose_for_loops, (PYTHON,)),
]
_LEAST_SHARE = 0.25  # saving all of it would just gain enough


def candidates_for(profile: Profile) -> Iterator[Candidate]:
    """Those for the largest part of the time first, and those that change the numbers last."""
    ranked = [(max(profile.shares[part] for part in parts), propose) for propose, parts in _PROPOSERS]
    proposers = [propose for share, propose in sorted(ranked, key=lambda each: -each[0]) if share >= _LEAST_SHARE]
    proposers += [numbers.with_a_larger_batch] * (profile.shares[PYTHON] >= _LEAST_SHARE)
    proposers += [numbers.for_a_gpu] * (profile.has_a_gpu and profile.shares[ARITHMETIC] >= _LEAST_SHARE)
    for propose in proposers:
        candidates: list[Candidate] = []
        with contained():
            candidates += propose(profile)
        yield from (candidate for candidate in candidates if candidate.changes)
