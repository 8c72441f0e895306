"""Whether a candidate's run has given the results of the original's."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import is_dataset, stages
from gpudoctor.speed.candidates.stage_sites import is_from_a_generator
from gpudoctor.speed.chance import draws
from gpudoctor.speed.meter.feeds import Feed
from gpudoctor.speed.meter.run import Reading

_OTHER_BATCHES = "the batches came out different"
_TOLERANCE = 3e-3  # a graph may add in another order, and the difference grows from step to step
_REPEATED = 1e-5  # within this, the original has given the same twice


@dataclass(frozen=True)
class Comparison:
    difference: str = ""  # completes "It was dropped, because …"
    alike: tuple[str, ...] = ()  # what was seen to be the same

    @property
    def is_of_the_data(self) -> bool:
        return self.difference == _OTHER_BATCHES


def compare(candidate: Reading, original: Reading, again: Reading | None) -> Comparison:
    """`again` is a second run of the original. What differs between those two, such as a time, proves nothing."""
    if candidate.stopped:
        return Comparison(f"the run stopped: {candidate.stopped}")
    if unusual := [error for error in candidate.errors if error not in original.errors]:
        return Comparison(f"it raised `{unusual[0]}`")
    if len(candidate.errors) > len(original.errors):
        return Comparison(f"it raised `{candidate.errors[-1]}`")
    alike: list[str] = []
    for what, difference in _checks(candidate, original, again):
        if difference:
            return Comparison(difference)
        alike.append(what)
    return Comparison(alike=tuple(dict.fromkeys(alike)))


def _checks(candidate: Reading, original: Reading, again: Reading | None) -> Iterator[tuple[str, str]]:
    """What was compared, and how it differs, if it does."""
    for position, (new, old) in enumerate(zip(candidate.feeds, original.feeds, strict=False)):
        twin = again.feeds[position] if again and position < len(again.feeds) else None
        yield from _check_feed(new, old, twin)
    if again is None:
        return
    if not _has_seen_the_same_data(candidate, original):
        return
    yield from _check_outputs(candidate, original, again)
    if candidate.variables is None or original.variables is None or again.variables is None:
        return
    if candidate.counts != original.counts:
        return
    for path, (kind, value) in original.variables.items():
        repeated, new_leaf = again.variables.get(path), candidate.variables.get(path)
        if new_leaf is None or repeated is None or repeated[0] != kind:
            continue
        if new_leaf[0] != kind:
            yield "", f"`{path}` came out as {new_leaf[0]}, not {kind}"
        elif _are_close(value, repeated[1], _REPEATED):
            yield "the variables", "" if _are_close(value, new_leaf[1]) else f"`{path}` came out different"


def _has_seen_the_same_data(candidate: Reading, original: Reading) -> bool:
    """Not behind a stand-in for a cache, nor where data that draws was made again or is read ahead by Keras."""
    if candidate.has_pretended or original.has_pretended:
        return False
    for new, old in zip(candidate.feeds, original.feeds, strict=False):
        is_reordered = not is_dataset(old.data) and (old.is_shuffled or old.has_its_own_order)
        if (old.varies or is_reordered) and (new.data is not old.data or (old.method and not old.has_draws)):
            return False
    return True


def _check_outputs(candidate: Reading, original: Reading, again: Reading) -> Iterator[tuple[str, str]]:
    runs = (candidate, original, again)
    shared = sorted(set.intersection(*(set(run.outputs.losses) for run in runs)))[:3]
    new, old, repeated = ([_number(run.outputs.losses[step]) for step in shared] for run in runs)
    if shared and _are_close(old, repeated, _REPEATED):
        yield "the losses", "" if _are_close(old, new) else "the losses came out different"
    for each in zip(*(run.outputs.predictions for run in runs), strict=False):
        new, old, repeated = (rows[: min(map(len, each))] for rows in each)
        if _are_close(old, repeated, _REPEATED):
            yield "the predictions", "" if _are_close(old, new) else "the predictions came out different"
        if len(each[0]) != len(each[1]):
            return


def _check_feed(new: Feed, old: Feed, again: Feed | None) -> Iterator[tuple[str, str]]:
    if None not in (new.length, old.length) and new.length != old.length:
        yield "", f"an epoch had {new.length} batches, not {old.length}"
    if old.varies and new.is_shuffled and _has_a_generator(old) and not _has_a_generator(new):
        return  # its rows are sliced, and a `shuffle` draws their order in its place
    if old.is_shuffled != new.is_shuffled or (_freezes_chance(new) and not _freezes_chance(old)):
        yield "", "the order or the augmentation would no longer change as it does"
    if old.first:
        yield from _check_first_batch(new, old, again)


def _check_first_batch(new: Feed, old: Feed, again: Feed | None) -> Iterator[tuple[str, str]]:
    if new.varies != old.varies:
        yield "", "the augmentation would no longer change between epochs as it does"
    if list(map(_sort, new.first)) != list(map(_sort, old.first)):
        yield "", "the batches had other shapes or dtypes"
    has_repeated = again and again.first and all(map(_are_close, old.first, again.first))
    if has_repeated and _should_match(new, old):
        yield "the first batch", "" if all(map(_are_close, old.first, new.first)) else _OTHER_BATCHES
    if old.varies and old.has_its_own_order:
        yield "batches that differ between epochs", ""
    elif old.varies:
        yield "augmentation that differs between epochs", ""


def _should_match(new: Feed, old: Feed) -> bool:
    if old.has_draws or (old.has_its_own_order and new.data is not old.data):
        return False
    return not old.varies or _workers(new) == _workers(old)  # threads draw in another order


def _workers(feed: Feed) -> list[int]:
    return [stage.parameters.get("num_parallel_calls", 1) for stage in stages(feed.data)]


def _has_a_generator(feed: Feed) -> bool:
    return any(map(is_from_a_generator, stages(feed.data)))


def _sort(array: Any) -> tuple[int, str]:
    return array.ndim, array.dtype.kind


def _freezes_chance(feed: Feed) -> bool:
    """Whether a random stage feeds a cache. So does a shuffle, unless another follows the cache."""
    own = stages(feed.data)
    for position, cache in enumerate(own):
        upstream = stages(cache.dataset) if cache.kind == "cache" else []
        is_shuffled_again = any(stage.kind == "shuffle" for stage in own[position:])
        if any(draws(stage) or (stage.kind == "shuffle" and not is_shuffled_again) for stage in upstream):
            return True
    return False


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) or is_a(value, "_EagerTensorBase", "generic") else 0.0


def _are_close(first: Any, second: Any, tolerance: float = _TOLERANCE) -> bool:
    numpy = sys.modules["numpy"]
    first, second = numpy.asarray(first), numpy.asarray(second)
    if first.shape != second.shape:
        return False
    if not {first.dtype.kind, second.dtype.kind} <= set("fiub"):
        return bool(list(map(repr, first.flat)) == list(map(repr, second.flat)))
    first, second = first.astype(float), second.astype(float)
    finite = numpy.isfinite(first)
    if not numpy.array_equal(finite, numpy.isfinite(second)):
        return False
    error, size = (float(numpy.linalg.norm(each)) for each in (first[finite] - second[finite], first[finite]))
    return bool(error <= tolerance * (size + 1e-4 * first.size**0.5))
