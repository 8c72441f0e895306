"""Measure the cell, then each candidate, taking turns so that a busy machine slows both alike."""

from __future__ import annotations

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import median

from gpudoctor.core.wording import size
from gpudoctor.repair.plan import Plan
from gpudoctor.repair.replay import Unsound
from gpudoctor.source.changes import Rerun
from gpudoctor.speed.candidates import candidates_for
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.case import Case
from gpudoctor.speed.compare import Comparison, compare
from gpudoctor.speed.meter.ledger import MEMORY, PARTS
from gpudoctor.speed.meter.run import Reading, Wishes, measured_run
from gpudoctor.system.ram import read_ram
from gpudoctor.trial.attempt import Bench

LEAST_GAIN = 1.3
_SECONDS = 18.0  # for all the runs together, without the time to compile
_CLEAR_GAIN = 3.0  # beyond this, noise does not decide, and another way is tried only with time to spare
_LARGE_GAIN = 12.0  # and beyond this, none is
_MOST_FIXES = 3
_TICK = 1e-3
_USUAL_LENGTH = 50  # the least that is assumed of a loop that shows no length and was not seen to end


class Unmeasurable(Exception):
    """The message completes "…, because"."""


@dataclass
class Tried:
    candidate: Candidate
    plan: Plan
    readings: list[Reading] = field(default_factory=list)
    comparison: Comparison = field(default_factory=Comparison)
    control: Reading | None = None  # of the cell as it is, on data that was made again as for the candidate
    gain: float = 0.0
    memory: float = 0.0  # the bytes that its caches add

    @property
    def is_good(self) -> bool:
        return self.gain >= LEAST_GAIN and not self.comparison.difference


class Search:
    def __init__(self, case: Case, bench: Bench, has_a_gpu: bool) -> None:
        self.case, self._bench, self._has_a_gpu = case, bench, has_a_gpu
        self._began, self._compiling = time.monotonic(), 0.0
        self._originals: list[Reading] = []
        self._a_run = 0.0  # how long the original's takes
        self.tried: list[Tried] = []
        self.untried: list[Candidate] = []
        self.unplanned: dict[str, str] = {}  # by its title, why a candidate could not be run

    def run(self) -> Profile:
        """Raises `Unmeasurable`."""
        self._unchanged = self._plan(None)
        first = self._measure(self._unchanged, "timing the cell", Wishes(self.case.names, self.case.bound))
        self._originals.append(first)
        self._a_run = self._spent * 0.7  # the later ones time no stages
        profile = Profile(self.case, first, self._shares(), self._has_a_gpu)
        if first.stopped:
            return profile
        for candidate in candidates_for(profile):
            self._consider(candidate)
        self._combine()
        self._take_turns()
        return replace(profile, shares=self._shares())

    @property
    def good(self) -> list[Tried]:
        """Those that keep the numbers first, and then by their gain."""
        good = (tried for tried in self.tried if tried.is_good)
        return sorted(good, key=lambda tried: (not tried.candidate.keeps_numbers, -tried.gain))[:_MOST_FIXES]

    @property
    def seconds(self) -> float:
        """What the whole cell would take."""
        return median(reading.cost.seconds(self._unknown) for reading in self._originals)

    @property
    def knows_the_length(self) -> bool:
        return not any(self._originals[0].cost.each_unknown)

    def _consider(self, candidate: Candidate) -> None:
        rivals = [tried for tried in self.good if tried.candidate.cause == candidate.cause]
        enough = _LARGE_GAIN if self._spent < _SECONDS / 2 else _CLEAR_GAIN
        if candidate.keeps_numbers and any(tried.gain >= enough for tried in rivals):
            return
        # Without an answer so far, one more try is worth more than the limit.
        if self._spent + self._a_run * 2 > _SECONDS * (1 if self.good else 2) and self.tried:
            self.untried.append(candidate)
            return
        try:
            tried = Tried(candidate, self._plan(candidate))
        except Unmeasurable as reason:
            self.unplanned[candidate.title] = str(reason)
            return
        self.tried.append(tried)
        self._try(tried)
        if tried.is_good and len(self._originals) == 1:
            self._repeat_the_original()
        if tried.gain >= LEAST_GAIN and tried.comparison.is_of_the_data:
            self._check_against_remade_data(tried)

    def _check_against_remade_data(self, tried: Tried) -> None:
        """`image_dataset_from_directory` lists its files in another order each time that it is called."""
        steps = [step for step in tried.plan.replay.steps if step.status in ("done", "changed")]
        again = [Rerun(step.ran[0] if step.ran else step.statement) for step in steps]
        with suppress(Unmeasurable):
            plan = self._plan(replace(tried.candidate, changes=again))
            wishes = Wishes((), (), self._originals[0].counts)
            tried.control = self._measure(plan, "comparing the batches", wishes) if again else None
            self._judge(tried)

    def _combine(self) -> None:
        """With one brake gone, the next takes most of the time."""
        best: dict[str, Tried] = {}
        for tried in self.good:
            if tried.candidate.keeps_numbers:
                best.setdefault(tried.candidate.cause, tried)
        if len(best) > 1:
            first, *others = (tried.candidate for tried in best.values())
            self._consider(replace(first.joined(others), cause=""))
            if not self.tried[-1].candidate.cause:
                self.tried[-1].candidate = replace(self.tried[-1].candidate, cause=first.cause)

    def _take_turns(self) -> None:
        for turn in range(2):
            doubtful = [tried for tried in self.good if tried.gain < _CLEAR_GAIN]
            chosen = doubtful or (self.good[:1] if not turn else [])
            is_needed = not turn and doubtful == self.good  # no fix rests on one narrow win
            if not chosen or (self._spent + self._a_run * (len(chosen) + turn) > _SECONDS and not is_needed):
                return
            if turn or is_needed:
                self._repeat_the_original()
            for tried in chosen:
                self._try(tried)

    def _try(self, tried: Tried) -> None:
        wishes = Wishes(self.case.names, self.case.bound, self._originals[0].counts, looks=not tried.readings)
        tried.readings.append(self._measure(tried.plan, f"with “{tried.candidate.title}”", wishes))
        self._judge(tried)

    def _repeat_the_original(self) -> None:
        wishes = Wishes(self.case.names, self.case.bound, self._originals[0].counts, looks=len(self._originals) == 1)
        reading = self._measure(self._unchanged, "timing the cell again", wishes)
        self._originals += [] if reading.stopped else [reading]
        for tried in self.tried:
            self._judge(tried)

    def _judge(self, tried: Tried) -> None:
        first, *again = self._originals
        reading, unknown = tried.readings[0], self._unknown
        finished = [each for each in tried.readings if not each.stopped] or [reading]
        slow, fast = ([each.cost.seconds(unknown) + _TICK for each in runs] for runs in (self._originals, finished))
        tried.gain = median(slow) / median(fast)
        if tried.gain < _CLEAR_GAIN:  # other work only ever adds time, so the best runs must bear a narrow win out
            tried.gain = min(tried.gain, min(slow) / min(fast))
        # The first passes may be slower than the later ones, as when shapes begin to come again.
        if not self.case.slow.interrupted and 0 < self.case.slow.seconds < self.seconds and tried.gain > _CLEAR_GAIN:
            tried.gain = max(_CLEAR_GAIN, tried.gain * math.sqrt(self.case.slow.seconds / self.seconds))
        if tried.control:
            tried.comparison = compare(reading, tried.control, tried.control)
        elif tried.candidate.keeps_numbers or reading.stopped:
            tried.comparison = compare(reading, first, again[0] if again else None)
        added = reading.cost.accounts(unknown)[MEMORY] - first.cost.accounts(unknown)[MEMORY]
        tried.memory, ram = max(0, added) + tried.candidate.memory, read_ram()
        if ram and tried.memory > (ram.total - ram.used) / 2:
            room = f"it needs {size(tried.memory)} of RAM, and only {size(ram.total - ram.used)} is free"
            tried.comparison = Comparison(room)

    @property
    def _unknown(self) -> float:
        """The length of the loops that show none: a candidate's, or that which explains the cell's time."""
        first = self._originals[0]
        for tried in self.tried:
            for new, old in zip(tried.readings[0].feeds[:1], first.feeds, strict=False):
                if new.length and not old.length:
                    return new.length
        seen = max(first.longest_unknown, _USUAL_LENGTH if self.case.slow.interrupted else 0)
        each = first.cost.seconds(seen + 1) - first.cost.seconds(seen)
        return seen + max(0.0, self.case.slow.seconds - first.cost.seconds(seen)) / each if each > 0 else seen

    def _shares(self) -> dict[int, float]:
        accounts = [reading.cost.accounts(self._unknown) for reading in self._originals]
        seconds = {part: median(each[part] for each in accounts) for part in PARTS}
        return {part: spent / (sum(seconds.values()) or 1) for part, spent in seconds.items()}

    def _plan(self, candidate: Candidate | None) -> Plan:
        recipe = self.case.recipe(candidate.changes, candidate.keeps_numbers) if candidate else self.case.recipe()
        if recipe is None:
            raise Unmeasurable("its edits cannot be written")
        try:
            return self.case.code.plan(recipe)
        except Unsound as reason:
            raise Unmeasurable(f"in this kernel {reason}") from None

    def _measure(self, plan: Plan, doing: str, wishes: Wishes) -> Reading:
        bench = replace(self._bench, say=lambda _: self._bench.say(doing))
        reading = measured_run(plan, bench, wishes)
        self._compiling += reading.compiling
        return reading

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._began - self._compiling
