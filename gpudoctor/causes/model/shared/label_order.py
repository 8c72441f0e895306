"""Labels that suit a model's several outputs, but in another order."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.edits.data import then
from gpudoctor.probes.data import Column
from gpudoctor.probes.labels import read_labels
from gpudoctor.probes.shapes import accepts
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import Head, LossKind, compile_call, labels_for
from gpudoctor.scene.splits import Split, later_splits, parts_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_OUTPUTS = 6
_ACTIVATIONS = {"sparse": "softmax", "categorical": "softmax", "binary": "sigmoid", "regression": "linear"}
Order = tuple[int, ...]  # for each output, the position of its labels


def swapped_labels(scene: Scene, heads: list[Head]) -> Finding | None:
    if not 1 < len(heads) <= _MOST_OUTPUTS or not all(head.shape for head in heads):
        return None
    splits = [split for split, _ in heads[0].labels] + later_splits(scene)
    labels_alone = _orders(scene, heads, splits, losses_too=False)
    with_losses = _orders(scene, heads, splits, losses_too=True)
    if not labels_alone and not with_losses:
        return _swapped_losses(scene, heads)
    losses_too = not labels_alone
    if labels_alone and with_losses:
        losses_too = _agreement(heads, with_losses[0][1]) > _agreement(heads, range(len(heads)))
    orders = with_losses if losses_too else labels_alone
    changes = [_reordered_labels(scene.code, heads, split, order) for split, order in orders]
    split, order = orders[0]
    if losses_too:
        changes.append(_reordered_losses(scene.code, heads, order))
    fix = scene.code.fix("Give each output its own labels", *changes) if all(changes) else None
    return _labels_finding(scene.code, heads, split, order, fix)


def _orders(scene: Scene, heads: list[Head], splits: list[Split], losses_too: bool) -> list[tuple[Split, Order]]:
    return [(split, order) for split in splits if (order := _only_order(scene, heads, split, losses_too))]


def _labels_finding(code: Code, heads: list[Head], split: Split, order: Order, fix: Fix | None) -> Finding:
    site, label_sites = split.y_site or split.x_site, _label_sites(code, heads, split)
    evidence = []
    for at, position in enumerate(order):
        if at != position:
            labels = name_at(label_sites[position] if len(label_sites) == len(heads) else None, f"y[{position}]")
            evidence.append(f"{heads[at].title} gives {heads[at].shape}, which suits `{labels}`.")
    headline = f"The labels in `{name_at(site, 'y')}` are in another order than the model's outputs"
    return Finding(headline, evidence, [fix], set_in=code.origin(site).location if site else None, probed=True)


def _reordered_losses(code: Code, heads: list[Head], order: Order) -> list[Change]:
    """Reorder the lists that `compile` has for the outputs."""
    compiled = compile_call(code, heads[0].model)
    if compiled is None:
        return []
    lists = (compiled.argument("loss", 1), compiled.argument("loss_weights"), compiled.argument("metrics"))
    return [change for site in lists for change in _reordered(parts_of(code, site), order)]


def _swapped_losses(scene: Scene, heads: list[Head]) -> Finding | None:
    """Each output has its own labels, but another output's loss."""
    if not all(head.labels for head in heads):
        return None
    suiting = [
        order
        for order in itertools.permutations(range(len(heads)))
        if all(_suits(scene, head, heads[at].loss, head.labels[0][1]) for head, at in zip(heads, order, strict=True))
    ]
    compiled = compile_call(scene.code, heads[0].model)
    losses = compiled and compiled.argument("loss", 1)
    if len(suiting) != 1 or suiting[0] == tuple(range(len(heads))) or not (compiled and losses):
        return None
    # A list beside the losses may follow their order or that of the outputs.
    has_other_lists = any(parts_of(scene.code, compiled.argument(name)) for name in ("loss_weights", "metrics"))
    changes = _reordered(parts_of(scene.code, losses), suiting[0])
    fix = scene.code.fix("Give each output its own loss", changes, grade="guess" if has_other_lists else "likely")
    evidence = [f"{head.title} suits `{heads[at].loss_name}`." for head, at in zip(heads, suiting[0], strict=True)]
    headline = "The losses are in another order than the model's outputs"
    return Finding(headline, evidence, [fix], set_in=scene.code.origin(losses).location, probed=True)


def _agreement(heads: list[Head], losses: Iterable[int]) -> int:
    """How many outputs have the activation that goes with the loss that they would get."""
    return sum(
        head.activation[1] == _ACTIVATIONS.get(heads[position].loss)
        for head, position in zip(heads, losses, strict=True)
    )


def _only_order(scene: Scene, heads: list[Head], split: Split, losses_too: bool) -> Order | None:
    """The one order that suits all the outputs and moves the fewest labels, unless it is today's."""
    positions = range(len(heads))
    if len(split.labels) != len(heads):
        return None
    labels = _columns(heads, split)
    suits = {
        (at, labels_at): _suits(scene, heads[at], heads[labels_at if losses_too else at].loss, labels[labels_at])
        for at, labels_at in itertools.product(positions, positions)
    }
    orders = [
        candidate
        for candidate in itertools.permutations(positions)
        if all(suits[pair] for pair in enumerate(candidate))
    ]
    moves = [sum(at != position for at, position in enumerate(order)) for order in orders]
    fewest = min(moves, default=0)
    return orders[moves.index(fewest)] if fewest and moves.count(fewest) == 1 else None


def _columns(heads: list[Head], split: Split) -> list[Column]:
    """The labels that each output gets today."""
    return [labels_for(split, index, head.key) for index, head in enumerate(heads)]


def _suits(scene: Scene, head: Head, loss: LossKind, column: Column) -> bool:
    output, shape = head.shape or (), (None, *(column.shape or ())[1:])
    if loss != "sparse":
        return accepts(output, shape) and (loss != "categorical" or output[-1] != 1)
    values = read_labels(column, scene.budget) if accepts(output[:-1], shape) else None
    return values is not None and values.are_ids and not values.outside(output[-1] or 0)


def _reordered_labels(code: Code, heads: list[Head], split: Split, order: Order) -> list[Change]:
    if split.kind != "pipeline":
        return _reordered(_label_sites(code, heads, split), order)
    spec = split.x.element_spec
    labels = ", ".join(f"y[{position}]" for position in order)
    return (
        then(split.x_site, f".map(lambda x, y: (x, ({labels})))") if len(spec) == 2 and type(spec[1]) is tuple else []
    )


def _label_sites(code: Code, heads: list[Head], split: Split) -> Sequence[Site | None]:
    origin = split.y_site and code.origin(split.y_site)
    if not origin or not isinstance(origin.node, ast.Dict):
        return parts_of(code, origin)
    return [origin.entries.get(head.key) for head in heads]


def _reordered(sites: Sequence[Site | None], order: Order) -> list[Change]:
    items = [site for site in sites if site and not isinstance(site.node, ast.Starred)]
    if len(items) != len(order):
        return []
    return [item.replace(items[position].text) for item, position in zip(items, order, strict=True)]
