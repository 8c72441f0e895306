"""Find the largest batch that fits, by running the cell at several sizes."""

from __future__ import annotations

import gc
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from gpudoctor.core.diagnosis import BATCH, Diagnosis, Evidence, Fix
from gpudoctor.core.wording import listing, size
from gpudoctor.parse.exception import chain_of
from gpudoctor.parse.frames import Frame
from gpudoctor.repair.recipe import BatchChoices
from gpudoctor.scene.keras_call import call_through
from gpudoctor.trial.attempt import Outcome

_MOST_RUNS = 6
_FULL = 0.9  # of the limit. A long run breaks the free memory into more pieces than a few steps do.


def release_failed_step(error: BaseException | None) -> None:
    """Clear Keras' frames in the error's traceback.

    They keep its copy of the data and the batches that it read ahead, which would count against each size.
    The user's frames stay, as does the wrapper that has the arguments of their call.
    """
    for link in chain_of(error) if error else ():
        for innermost, _ in traceback.walk_tb(link.__traceback__):
            for frame, _ in traceback.walk_stack(innermost):  # Keras has left most of its own out of the traceback
                if Frame(frame.f_code.co_filename).in_tensorflow and not call_through(frame):
                    with suppress(RuntimeError):  # it is still running
                        frame.clear()
                        frame.f_locals  # noqa: B018 - before Python 3.13, this drops the copy that a probe has read
    gc.collect()


class BatchSearch:
    """From the estimate it doubles or halves until the answer changes, and then tries the sizes in between.

    Going up from the estimate meets few failures, and TensorFlow waits ten seconds before it gives up on each.
    """

    def __init__(self, fault: Diagnosis, choices: BatchChoices, run: Callable[[Fix], Outcome]) -> None:
        self._fault, self._choices, self._run = fault, choices, run
        self._outcomes: dict[int, Outcome] = {}

    def largest(self) -> tuple[Diagnosis, Fix, Outcome]:
        """The fault with what was measured, the fix for the largest size that ran, and how that run ended."""
        batch: int | None = self._choices.estimated
        while batch and len(self._outcomes) < _MOST_RUNS:
            outcome = self._outcomes[batch] = self._run(self._choices.drafts[batch])
            is_an_answer = outcome.forecast is not None or self._overflows(outcome)
            batch = self._next() if is_an_answer else None
        best = max(self._fitting, default=min(self._outcomes))
        return self._measured(best), self._choices.drafts[best], self._outcomes[best]

    @property
    def _fitting(self) -> list[int]:
        return [batch for batch, outcome in self._outcomes.items() if outcome.forecast and not self._is_tight(outcome)]

    def _next(self) -> int | None:
        """The size to try next. None once no size lies between the largest that fits and the least that does not."""
        fitting = self._fitting
        low = max(fitting, default=0)
        high = min(self._outcomes.keys() - fitting, default=None)
        open_sizes = [batch for batch in self._choices.drafts if low < batch and (high is None or batch < high)]
        aim = 2 * low if high is None else (low + high) / 2
        return min(open_sizes, key=lambda batch: abs(batch - aim), default=None)

    def _overflows(self, outcome: Outcome) -> bool:
        """Whether memory ran out in the statement that failed at first. In a later one, that is another fault."""
        fault = outcome.fault
        return fault is not None and fault.cause.startswith("memory.") and _callee(fault) == _callee(self._fault)

    def _is_tight(self, outcome: Outcome) -> bool:
        """Whether the run came too near to the limit."""
        peaks = [run.forecast.peak_memory for run in self._outcomes.values() if run.forecast]
        peak = outcome.forecast.peak_memory if outcome.forecast else 0
        limit = self._choices.limit
        is_its_own = peaks.count(peak) == 1  # a peak that two sizes share is an old one, which JAX cannot reset
        return bool(limit and _FULL * limit < peak <= limit and is_its_own)

    def _measured(self, best: int) -> Diagnosis:
        """The fault, with the measurements in place of its estimate."""
        results = {batch: self._result(self._outcomes[batch]) for batch in sorted(self._outcomes)}
        measured = [f"{batch} {result}" for batch, result in results.items() if result]
        if not measured:
            return self._fault
        is_settled = best in self._fitting and self._next() is None
        verdict = f"{best} is the largest of the usual sizes that fits. " if is_settled else ""
        kept = (evidence for evidence in self._fault.evidence if evidence.label != BATCH)
        return replace(self._fault, evidence=(*kept, Evidence(f"{verdict}Measured: {listing(measured)}.", BATCH)))

    def _result(self, outcome: Outcome) -> str:
        if outcome.forecast is None:
            return "runs out of memory" if self._overflows(outcome) else ""
        peak = f" (peak {size(outcome.forecast.peak_memory)})" if outcome.forecast.peak_memory else ""
        return f"{'leaves too little to spare' if self._is_tight(outcome) else 'fits'}{peak}"


def _callee(fault: Diagnosis) -> str | None:
    """The failed line up to its first call's arguments, which a fix changes."""
    return fault.failed_at.source.partition("(")[0] if fault.failed_at else None
