"""A layer that gets the wrong number of axes while its model is being built."""

from __future__ import annotations

import ast
import itertools
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.input_shape.data import Misfit, batch_changes
from gpudoctor.causes.model.input_shape.lost_axes import lost_axes, states_passed_on
from gpudoctor.causes.model.shared.block_sizes import other_state
from gpudoctor.core.objects import is_a
from gpudoctor.edits.data import Transform, transform_inputs
from gpudoctor.edits.models import rebuild_if_made_earlier
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import pipeline
from gpudoctor.probes.layers import RECURRENT, has_trained
from gpudoctor.probes.shapes import fits
from gpudoctor.repair.code import Code
from gpudoctor.scene.input_sites import declared_shape, input_sites, set_shape
from gpudoctor.scene.splits import Split
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_READ_SEQUENCES = (
    *RECURRENT,
    "TimeDistributed",
    "Conv1D",
    "MaxPooling1D",
    "GlobalMaxPooling1D",
    "GlobalMaxPool1D",
    "GlobalAveragePooling1D",
)
_OTHERS = ("RepeatVector", "Reshape", "Embedding", "Input", "Sequential", "Model")


def examine_layer(scene: Scene, match: Match, splits: list[Split]) -> Finding | None:
    ranks = match.report.find("ndim={wanted:int}, found ndim={given:int}. Full shape received: {shape:shape}")
    if flat := match.report.find("with at least 3 dimensions, received: {shape:shape}"):
        return _sequence_was_dropped(scene, "`TimeDistributed`", flat.shape("shape"), 3)
    if ranks is None:
        return states_passed_on(scene) if "given" in match else other_state(scene.code)
    layer = f'"{match["layer"]}"' if "layer" in match else "a layer"
    shape, rank = ranks.shape("shape"), ranks.number("wanted")
    return (
        _sequence_was_dropped(scene, layer, shape, rank)
        or _declared_wrongly(scene, layer, shape, rank)
        or _data_lacks_an_axis(scene, layer, shape, rank, splits)
        or lost_axes(scene, layer, shape, rank)
    )


def _sequence_was_dropped(scene: Scene, layer: str, shape: Shape, rank: int) -> Finding | None:
    """A recurrent layer passes only its last step to a layer that reads sequences."""
    if (rank, len(shape)) != (3, 2):
        return None
    code = scene.code
    calls = code.calls_for_cell(*_READ_SEQUENCES, *_OTHERS)
    guilty = [call for call, following in itertools.pairwise(calls) if _drops_the_sequence(code, call, following)]
    changes = [call.set_argument("return_sequences", "True") for call in guilty]
    last = next((call for call in reversed(calls) if call.callee in RECURRENT and call not in guilty), None)
    if last and last in code.running_calls and (stacked := _all_but_the_last(code, last)):
        guilty.append(last)
        changes += stacked
    elif not any(_may_give(code, call, shape[1]) for call in guilty):
        return None
    return Finding(
        f"The `{guilty[0].callee}` before {layer} lacks `return_sequences=True`, so it passes on only its last step",
        [f"{layer} needs (batch, steps, features), but gets {shape}."],
        [code.fix("Pass on the whole sequence", changes)],
        set_in=guilty[0].location,
    )


def _drops_the_sequence(code: Code, call: Site, following: Site) -> bool:
    if call.callee not in RECURRENT or following.callee not in _READ_SEQUENCES:
        return False
    return not code.value(call.argument("return_sequences")) and not code.value(call.argument("return_state"))


def _may_give(code: Code, recurrent: Site, width: int | None) -> bool:
    """Whether its output may be this wide, in one direction or in both."""
    units = code.value(recurrent.argument("units", 0))
    return type(units) is not int or width in (units, 2 * units)


def _all_but_the_last(code: Code, layer: Site) -> list[Change]:
    """Have a recurrent layer that a loop stacks on itself return sequences on every pass but the last."""
    loop = next((around for around in layer.ancestors() if isinstance(around.node, ast.For)), None)
    if loop is None or not isinstance(loop.node, ast.For) or layer.argument("return_sequences"):
        return []
    target, items = loop.at(loop.node.target), loop.at(loop.node.iter)
    if items.callee == "range" and len(items.positional) == 1 and target.name:
        return [layer.set_argument("return_sequences", f"{target.name} < {items.positional[0].operand} - 1")]
    if items.callee == "enumerate" and len(items.arguments) == 1 and target.items:
        condition = f"{target.items[0].text} < len({items.positional[0].text}) - 1"
        return [layer.set_argument("return_sequences", condition)]
    if not target.name or type(code.value(items)) not in (list, tuple):
        return []
    index = code.new_name("layer_index")
    condition = f"{index} < len({items.text}) - 1"
    counted = [*target.wrap(f"{index}, ", ""), *items.wrap("enumerate(", ")")]
    return [*counted, layer.set_argument("return_sequences", condition)]


def _declared_wrongly(scene: Scene, layer: str, shape: Shape, rank: int) -> Finding | None:
    code, sample = scene.code, shape[1:]
    site = next((site for site in reversed(input_sites(code)) if declared_shape(code, site) == sample), None)
    if site is None or abs(rank - len(shape)) != 1:
        return None
    is_whole_array = any(is_a(value, "ndarray") and value.shape == sample for value in scene.namespace.values())
    if rank > len(shape):
        right, note = (*sample, 1), "It lacks the last axis, for channels or features."
    elif is_whole_array or sample[0] in (None, 1) or sample[-1] != 1:
        right, note = sample[1:], "An input shape describes one sample, without the number of samples."
    else:
        right, note = sample[:-1], "This layer takes no channel axis."
    changes = set_shape(code, site, right)
    return Finding(
        f"The input shape is {sample}, but {layer} needs samples with {rank - 1} axes, such as {right}",
        [note],
        [code.fix(f"Declare the input as {right}", [site.replace(text) for site, text in changes])],
        set_in=code.origin(site).location,
    )


def _data_lacks_an_axis(scene: Scene, layer: str, shape: Shape, rank: int, splits: list[Split]) -> Finding | None:
    """A model without an `Input` takes its shape from the first batch."""
    split = next((split for split in splits if len(split.inputs) == 1), None)
    given = split and split.inputs[0].shape
    if not split or not given or not fits(given[1:], shape[1:]) or rank != len(shape) + 1:
        return None
    code, misfit = scene.code, Misfit(scene, split, 0, given, (None, *given[1:], 1))
    if split.kind == "pipeline" and not any("batch" in stage.kind for stage in pipeline.stages(split.x)):
        title, note, changes = "Batch the data set", "It is never batched.", batch_changes(scene, misfit.alike)
    else:
        title, note = "Add a last axis of size 1", "It lacks the last axis, for channels or features."
        transform = Transform("{}[..., None]", "{}[..., None]", takes_tables=False)
        changes = [change for split in misfit.alike for change in transform_inputs(code, split, transform)]
    fix = code.fix(title, changes, rebuild_if_made_earlier(scene)) if changes and not has_trained(scene.model) else None
    return Finding(
        f"`{split.name}` is {given}, but {layer} needs {rank} axes, counting the batch", [note], [fix], probed=True
    )
