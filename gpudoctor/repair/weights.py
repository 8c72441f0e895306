"""Carry what a model has learnt over to the model that takes its place."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.objects import is_a
from gpudoctor.probes import backends
from gpudoctor.probes.layers import all_layers, kind_of, name_of, own_weights, weights_of
from gpudoctor.probes.non_finite import broken_layers
from gpudoctor.probes.variables import values_in
from gpudoctor.repair.flow.values import Store
from gpudoctor.repair.frozen import changed_weights
from gpudoctor.repair.replay import Replay, Unsound
from gpudoctor.repair.timeline import Step


@dataclass(frozen=True)
class Carry:
    name: str
    after: int  # the position of the last step that had changed its weights
    must_fit: bool  # the fix trains it no further, so weights that are left out would make its results worthless


def carries(replay: Replay, namespace: Mapping[str, object], rebuilt: Collection[Step]) -> list[Carry]:
    """One for each trained model that the replay makes again. `rebuilt` are steps that run without their training."""
    flow, trainings = replay.flow, _kept_trainings(replay, rebuilt)
    carried: list[Carry] = []
    covered: set[Store] = set()
    for name, value in flow.at_the_failure.values.items():
        trained, live = value.stores & trainings.keys(), namespace.get(name)
        is_todays = flow.at_the_failure.binders[name] == flow.todays_binders.get(name)
        if not trained or not is_todays or not is_a(live, "Layer") or value.stores <= covered:
            continue
        _check_intact(name, live, trainings[next(iter(trained))])
        carried.append(_carry_of(name, trained, replay))
        covered |= value.reachable()
    for store, step in trainings.items():
        if store not in covered and not (step in rebuilt and store.creator == step.position):
            raise Unsound(f"it would lose what {step.place} has trained")
    return carried


def _kept_trainings(replay: Replay, rebuilt: Collection[Step]) -> dict[Store, Step]:
    """For each object that is made again, the last training of it that is not repeated."""
    trainings: dict[Store, Step] = {}
    for step in replay.flow.steps:
        for store in step.footprint.trained | step.past.trained:
            has_finished = step in rebuilt or step in replay.finished_training(store)
            if store.kind in ("network", "object") and has_finished and replay.is_remade(store):
                trainings[store] = step
    return trainings


def _check_intact(name: str, model: Any, training: Step) -> None:
    if backends.active().state_of(weights_of(model)) == "lost":
        raise Unsound(f"the failure has lost what {training.place} had trained into `{name}`")
    if broken_layers(model, Budget()):
        raise Unsound(f"NaN has reached what {training.place} had trained into `{name}`")


def _carry_of(name: str, trained: Set[Store], replay: Replay) -> Carry:
    changes = (step.position for step in replay.flow.steps if changed_weights(step) & trained)
    after = max([replay.flow.at_the_failure.binders[name] or 0, *changes])
    trains_on = any(step.position > after and step.footprint.trained & trained for step in replay.needed)
    return Carry(name, after, must_fit=not trains_on)


def saved_models(replay: Replay, namespace: Mapping[str, object]) -> list[Carry]:
    """One for each model that is made again and had been saved, so that it still matches its file."""
    flow = replay.flow
    writers = (step for step in flow.steps if step in replay.frozen and step.past.files_written)
    saved = {store for step in writers for store, _ in step.past.inspects if replay.is_remade(store)}
    binders = flow.at_the_failure.binders
    return [
        Carry(name, binders[name] or 0, must_fit=False)
        for name, value in flow.at_the_failure.values.items()
        if value.stores & saved and binders[name] == flow.todays_binders.get(name)
        if is_a(namespace.get(name), "Model")
    ]


def copy_weights(old: Any, new: Any) -> list[str]:
    """Give each layer of `new` the weights of its counterpart. The result names the layers that got none."""
    if not _weighted(new) and _weighted(old):  # a model without an `Input` has none until it is built
        new.build_from_config(old.get_build_config())
    layers, served = _weighted(new), set()
    for before, after in _counterparts(_weighted(old), layers):
        pairs = list(zip(own_weights(before), own_weights(after), strict=False))
        grows_along = 0 if is_a(after, "Embedding") else -1 if after is layers[-1] else None
        if all(_fits(tuple(was.shape), tuple(now.shape), grows_along) for was, now in pairs):
            served.add(id(after))
            for was, now in pairs:
                _copy(was, now)
    if not layers and _weighted(old):
        return [name_of(new)]
    return [name_of(layer) for layer in layers if id(layer) not in served]


def _weighted(model: Any) -> list[Any]:
    return [layer for layer in [model, *all_layers(model)] if own_weights(layer)]


def _counterparts(old: list[Any], new: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Layers of the same kind and shapes, in order, so that an added layer shifts nothing; then those between them."""
    if list(map(kind_of, old)) == list(map(kind_of, new)):
        yield from zip(old, new, strict=True)
        return
    matcher = SequenceMatcher(None, list(map(_signature, old)), list(map(_signature, new)), autojunk=False)
    for _, first, last, start, end in matcher.get_opcodes():
        pairs = zip(reversed(old[first:last]), reversed(new[start:end]), strict=False)
        yield from ((before, after) for before, after in pairs if kind_of(before) == kind_of(after))


def _signature(layer: Any) -> tuple[object, ...]:
    return kind_of(layer), *(tuple(weight.shape) for weight in own_weights(layer))


def _fits(old: tuple[int, ...], new: tuple[int, ...], grows_along: int | None) -> bool:
    """More rows in a table, or more units at the output, leave the others their meaning."""
    if old == new or grows_along is None or len(old) != len(new):
        return old == new
    axis = grows_along % len(new)
    return all(was == now or (at == axis and was < now) for at, (was, now) in enumerate(zip(old, new, strict=True)))


def _copy(old: Any, new: Any) -> None:
    """Copy a weight into one that may be larger, whose further values stay."""
    if old is new:
        return
    if len(new.shape):
        merged = values_in(new)
        merged[tuple(map(slice, old.shape))] = values_in(old)
        new.assign(merged)
    else:
        new.assign(values_in(old))
