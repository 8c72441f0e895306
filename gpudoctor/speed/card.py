"""The card of `%gpudoctor speed`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from gpudoctor.core.diagnosis import TRIAL_UNFINISHED, Breakdown, Diagnosis, Evidence, Location, Part
from gpudoctor.core.wording import count, duration, listing, names
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import location_of
from gpudoctor.source.site import Site, name_at
from gpudoctor.speed import causes
from gpudoctor.speed.candidates.candidate import Profile
from gpudoctor.speed.candidates.stage_sites import Chain, use_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING
from gpudoctor.speed.offers import fix_of, times
from gpudoctor.speed.search import LEAST_GAIN, Search, Tried, Unmeasurable

_PART_NAMES = {DATA: "waiting for data", TRACING: "tracing", PYTHON: "Python", ARITHMETIC: "the model's arithmetic"}
_PUT_BACK = "The variables and files are as they were."
_SAVE_PYTHON = (causes.EAGER, causes.ONE_AT_A_TIME, causes.STEP_OVERHEAD)
_DECISIVE_GAIN = 1.7  # with less, most of the time is still the arithmetic's
_SHORTEST = 0.05  # seconds; a run that was stopped sooner has shown nothing


def card_of(search: Search, gpu_utilisation: float | None) -> Diagnosis:
    case = search.case
    try:
        profile = search.run()
    except Unmeasurable as reason:
        return _unmeasured(case, str(reason))
    reading = profile.reading
    if reading.stopped and (not reading.calls or search.seconds < _SHORTEST):
        return _unmeasured(case, reading.stopped)
    offers = [(tried, fix) for tried in search.good if (fix := fix_of(case, tried, reading))]
    best = offers[0][0] if offers and offers[0][0].candidate.keeps_numbers else None
    cause = _cause(profile, best)
    return Diagnosis(
        cause.id,
        f"Cell [{case.slow.number}] {cause.headline}",
        "likely" if reading.stopped else "confirmed",
        "speed",
        explanation=cause.explanation,
        failed_at=_slowest_line(profile, cause.id),
        evidence=(*_slowest(profile, cause.id), *_measured(search, best, gpu_utilisation), *_account(search, profile)),
        breakdown=_bar(profile, best, cause.id),
        fixes=tuple(fix for _, fix in offers),
        remedies=() if best else tuple(causes.advice(cause, profile)),
    )


def _cause(profile: Profile, best: Tried | None) -> causes.SpeedCause:
    """A fix that gains shows the cause better than the shares of the time do."""
    judged = causes.judged(profile)
    if best and (judged.id != causes.COMPUTE or best.gain >= _DECISIVE_GAIN):
        return causes.BY_ID[best.candidate.cause]
    return judged


def _measured(search: Search, best: Tried | None, gpu_utilisation: float | None) -> Iterator[Evidence]:
    yield Evidence(_time_taken(search), "Time")
    if gpu_utilisation is not None:
        yield Evidence(f"It was {gpu_utilisation:.0f}% busy while the cell ran.", "GPU")
    if best and best.comparison.alike:
        yield Evidence(f"Fix 1 was seen to keep {listing(best.comparison.alike)}.", "Trial")


def _bar(profile: Profile, best: Tried | None, cause: str) -> Breakdown:
    shares = _corrected(profile.shares, best.gain) if best and cause in _SAVE_PYTHON else profile.shares
    parts = (Part(_PART_NAMES[part], share, f"{share:.0%}") for part, share in shares.items() if share >= 0.005)
    return Breakdown("Time goes to", tuple(parts))


def _corrected(shares: dict[int, float], gain: float) -> dict[int, float]:
    """The meter cannot tell an op's launch from its work. But what the fix has saved was no arithmetic."""
    work = shares[DATA] + shares[ARITHMETIC]
    kept = min(1.0, 1 / gain / work) if work else 1.0
    python = shares[PYTHON] + work * (1 - kept)
    return {**shares, DATA: shares[DATA] * kept, ARITHMETIC: shares[ARITHMETIC] * kept, PYTHON: python}


def _unmeasured(case: Case, reason: str) -> Diagnosis:
    evidence = (Evidence(f"The trial stopped, because {reason}.", "Trial"), Evidence(_PUT_BACK, "Trial"))
    headline = f"Cell [{case.slow.number}] could not be timed"
    return Diagnosis(TRIAL_UNFINISHED, headline, "confirmed", "speed", evidence=evidence)


def _time_taken(search: Search) -> str:
    slow = search.case.slow
    if not slow.interrupted:
        return f"It took {duration(slow.seconds)}."
    is_known = search.knows_the_length and search.seconds > slow.seconds * 1.2
    whole = f" All of it would take about {duration(search.seconds)}." if is_known else ""
    return f"It was interrupted after {duration(slow.seconds)}.{whole}"


def _slowest(profile: Profile, cause: str) -> Iterator[Evidence]:
    case, reading = profile.case, profile.reading
    if cause == causes.INPUT_PIPELINE and reading.feeds:
        feed = max(reading.feeds, key=lambda feed: (bool(feed.stages), feed.seconds * (feed.length or 1)))
        name = name_at(use_of(case, feed), case.name_of(feed.data) or "the data")
        said = f"`{name}` takes {_milliseconds(feed.seconds)} for a batch"
        if feed.stages and is_dataset(feed.data):
            slowest = max(feed.stages, key=lambda each: each.seconds)
            share = slowest.seconds / (sum(each.seconds for each in feed.stages) or 1)
            said += f", and {share:.0%} of its stages' time goes to {Chain(case, feed).title(slowest.stage)}"
        yield Evidence(f"{said}.", "Slowest")
    kinds = {causes.RETRACING: ("traced",), causes.ONE_AT_A_TIME: ("predict", "fit", "evaluate", "layer", "traced")}
    for calls in reading.calls_of(*kinds.get(cause, ()))[:1]:
        each = _milliseconds(calls.seconds / calls.count)
        traced = f", and {calls.traces} of the {calls.count} that were timed traced it anew"
        yield Evidence(f"Each call there took {each}{traced if cause == causes.RETRACING else ''}.", "Slowest")
    for calls in reading.calls_of("fit", "predict", "evaluate")[:1] if cause == causes.STEP_OVERHEAD else ():
        if calls.steps:
            yield Evidence(f"Each pass of `{calls.kind}` has {count(calls.steps, 'step')}.", "Slowest")


def _slowest_line(profile: Profile, cause: str) -> Location | None:
    reading, history = profile.reading, profile.case.history
    is_of_data = cause == causes.INPUT_PIPELINE
    if is_of_data and not reading.loader_lines and (site := _slowest_stage(profile)):
        return location_of(site.statement.cell, site.func.node.end_lineno or site.node.lineno)
    stacks = (is_of_data and reading.loader_lines) or reading.own_lines
    lines: Counter[tuple[Cell, int]] = Counter()
    for stack, samples in stacks.items():
        if place := next(filter(None, (history.locate(*line) for line in stack)), None):
            lines[place] += samples
    return location_of(*lines.most_common(1)[0][0]) if lines else None


def _slowest_stage(profile: Profile) -> Site | None:
    for feed in profile.reading.feeds:
        slowest = max(feed.stages, key=lambda timed: timed.seconds, default=None)
        if site := slowest and Chain(profile.case, feed).site_of(slowest.stage):
            return site
    return None


def _account(search: Search, profile: Profile) -> Iterator[Evidence]:
    reading = profile.reading
    for tried in search.tried:
        title = f"“{tried.candidate.title}”"
        if any(good.candidate.title == tried.candidate.title for good in search.good):
            continue  # the same edit with another dtype
        if tried.comparison.difference:
            yield Evidence(f"{title} is not offered, because {tried.comparison.difference}.", "Tried")
        elif tried.gain < LEAST_GAIN:
            yield Evidence(f"{title} was only {times(tried.gain)} as fast.", "Tried")
    for title, reason in search.unplanned.items() if not search.good else ():
        yield Evidence(f"“{title}” could not be tried, because {reason}.", "Tried")
    if search.untried:
        yield Evidence(f"No time was left for {listing(f'“{each.title}”' for each in search.untried)}.", "Tried")
    if reading.stopped:
        yield Evidence(f"The trial stopped early, because {reading.stopped}. No fix could be measured.", "Trial")
    if reading.skipped:
        yield Evidence(f"It left out {names(reading.skipped)}.", "Trial")
    yield Evidence(_PUT_BACK, "Trial")


def _milliseconds(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{float(f'{seconds * 1e3:.2g}'):g} ms"
