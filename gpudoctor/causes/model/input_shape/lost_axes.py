"""A layer that cannot take what the layer before it gives, while the model is being built."""

from __future__ import annotations

import ast
import itertools
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.edits.layers import take_out
from gpudoctor.edits.models import rebuild_if_made_earlier
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import RECURRENT
from gpudoctor.repair.code import Code
from gpudoctor.scene.layer_sites import pretrained_calls
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WINDOWS = re.compile(r"(?P<kind>\w*(?:Conv|Pool|Pooling|Dropout|UpSampling))(?P<axes>[123])D")
_KEEP_AXES = ("Dropout", "BatchNormalization", "LayerNormalization", "Activation")


def lost_axes(scene: Scene, layer: str, shape: Shape, rank: int) -> Finding | None:
    """Find why `layer`, which needs `rank` axes, gets `shape`."""
    evidence = [f"{layer} needs {rank} axes, counting the batch, but gets {shape}."]
    if len(shape) > 2:
        return _other_dimension(scene, layer, len(shape) - 2, rank - 2, evidence)
    finding = _flattened_early(scene, layer, rank, evidence)
    return finding or (_base_gives_vectors(scene, layer, evidence) if rank == 4 else None)


def _flattened_early(scene: Scene, layer: str, rank: int, evidence: list[str]) -> Finding | None:
    code = scene.code
    layers = [call for call in code.calls() if call.callee[:1].isupper() and call.callee not in _KEEP_AXES]
    for call, following in itertools.pairwise(layers):
        if re.fullmatch(r"Flatten|Global\w+D", call.callee) and _rank_for(following) == rank:
            changes = take_out(call)
            fix = (
                code.fix(f"Take out that `{call.callee}`", changes, rebuild_if_made_earlier(scene)) if changes else None
            )
            headline = f"`{call.callee}` leaves one vector for each sample, but {layer} comes after it"
            return Finding(headline, evidence, [fix], set_in=call.location)
    return None


def _base_gives_vectors(scene: Scene, layer: str, evidence: list[str]) -> Finding | None:
    """A pretrained base that still classifies or pools."""
    code = scene.code
    bases = [call for call in pretrained_calls(code) if _has_a_top(code, call) or code.value(call.argument("pooling"))]
    if len(bases) != 1:
        return None
    base, ending = bases[0], "pools its features already"
    changes = base.remove_arguments("pooling", "classes", "classifier_activation")
    if _has_a_top(code, base):
        changes.append(base.set_argument("include_top", "False"))
        ending = "still ends in its classifier"
    fix = code.fix("End the base at its feature maps", changes, rebuild_if_made_earlier(scene))
    return Finding(f"`{base.callee}` {ending}, but {layer} needs feature maps", evidence, [fix], set_in=base.location)


def states_passed_on(scene: Scene) -> Finding | None:
    """A recurrent layer with `return_state` gives a list, and the next layer takes one tensor."""
    code = scene.code
    for passed in (inputs for call in code.running_calls if (inputs := call.argument("inputs", 0)) and inputs.name):
        origin = code.origin(passed)
        maker = origin.func.calls(*RECURRENT) if isinstance(origin.node, ast.Call) else []
        if maker and code.value(maker[0].argument("return_state")) and type(code.value(passed)) in (list, tuple):
            return Finding(
                f"`{name_at(passed, 'The input')}` is the output and the states of a layer with `return_state=True`",
                fixes=[code.fix("Pass on only the output", passed.wrap("", "[0]"), grade="exact")],
                set_in=maker[0].location,
                probed=True,
            )
    return None


def _has_a_top(code: Code, base: Site) -> bool:
    return bool(code.value(base.argument("include_top"), True))


def _rank_for(call: Site) -> int | None:
    """The axes that a layer needs, counting the batch."""
    if window := _WINDOWS.fullmatch(call.callee):
        return int(window["axes"]) + 2
    return 3 if call.callee in RECURRENT else None


def _other_dimension(scene: Scene, layer: str, axes: int, wanted: int, evidence: list[str]) -> Finding | None:
    """A pooling layer for images among the layers for sequences, or the reverse."""
    code = scene.code
    strays = _window_layers(code, wanted)
    has_other_layers = _window_layers(code, axes) or (axes == 1 and code.calls("Embedding"))
    if not strays or not has_other_layers or any("Conv" in kind for _, kind in strays):
        return None
    changes = [change for call, kind in strays for change in _as_layer(code, call, f"{kind}{axes}D")]
    call, kind = strays[0]
    fix = code.fix(f"Use `{kind}{axes}D`", changes, rebuild_if_made_earlier(scene))
    headline = f"{layer} is a `{call.callee}`, but the layers before it are {axes}D"
    return Finding(headline, evidence, [fix], set_in=call.location)


def _window_layers(code: Code, axes: int) -> list[tuple[Site, str]]:
    """The calls such as `MaxPool2D(…)` for this many axes, each with its name before the number."""
    windows = ((call, _WINDOWS.fullmatch(call.callee)) for call in code.calls())
    return [(call, window["kind"]) for call, window in windows if window and int(window["axes"]) == axes]


def _as_layer(code: Code, call: Site, name: str) -> list[Change]:
    """Make the layer of this name instead, with one number for each size."""
    changes = []
    for size in (call.argument("pool_size", 0), call.argument("strides", 1)):
        if size and type(code.value(size)) in (tuple, list):
            changes.append(size.replace(str(code.value(size)[0])))
    rename = call.rename_callee(name) if call.receiver else call.func.replace(code.spell(f"keras.layers.{name}"))
    return [*changes, rename]
