"""A layer that cannot take what the layer before it gives, while the model is being built."""

from __future__ import annotations

import ast
import itertools
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.edits.layers import put_before, take_out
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
_FLATTENS = re.compile(r"Flatten|Global\w+D")
_KEEP_AXES = ("Dropout", "BatchNormalization", "LayerNormalization", "Activation")


def lost_axes(scene: Scene, layer: str, shape: Shape, rank: int) -> Finding | None:
    """Find why `layer`, which needs `rank` axes, gets `shape`."""
    evidence = [f"{layer} needs {rank} axes (`ndim={rank}`), counting the batch, but gets {shape}."]
    if finding := _across_frames(scene, layer, shape, rank, evidence):
        return finding
    if len(shape) > 2:
        return _other_dimension(scene, layer, len(shape) - 2, rank - 2, evidence)
    finding = _flattened_early(scene, layer, rank, evidence)
    return finding or (_base_gives_vectors(scene, layer, evidence) if rank == 4 else None)


def _across_frames(scene: Scene, layer: str, shape: Shape, rank: int, evidence: list[str]) -> Finding | None:
    """Layers that work frame by frame must hand a recurrent layer one vector for each frame."""
    code = scene.code
    after = _after_the_frames(code)
    if not after:
        return None
    *bare, reader = after
    flattens = any(_FLATTENS.fullmatch(call.callee) for call in bare)
    if (len(shape), rank) not in ((5, 4), (2, 3) if flattens else (5, 3)):
        return None
    each_frame = code.spell("keras.layers.TimeDistributed")
    changes: list[Change | None] = [change for call in bare for change in call.wrap(f"{each_frame}(", ")")]
    if not flattens:
        changes += put_before(code, reader, f"{each_frame}({code.spell('keras.layers.Flatten')}())") or [None]
    fix = code.fix(f"Give the `{reader.callee}` one vector for each frame", changes, rebuild_if_made_earlier(scene))
    headline = f"{layer} needs one vector for each frame, but gets feature maps"
    if bare:
        headline = f"`{bare[0].callee}` is not in a `TimeDistributed`, so it gets whole clips and not single frames"
    advice = [] if fix else [f"Put `TimeDistributed(Flatten())` before the `{reader.callee}`."]
    return Finding(headline, evidence, [fix], set_in=[*bare, reader][0].location, remedies=advice)


def _after_the_frames(code: Code) -> list[Site]:
    """The image layers after the last one for frames, then the recurrent layer. Empty if there is none."""
    made = dict.fromkeys([*code.calls(), *code.calls_ahead()])
    layers = [call for call in made if not (call.parent and call.parent.callee == "TimeDistributed")]
    ends = [index for index, call in enumerate(layers) if _gives_frames(code, call)]
    found: list[Site] = []
    for call in layers[ends[-1] + 1 :] if ends else []:
        if call.callee in RECURRENT:
            return [*found, call]
        if _is_for_images(call):
            found.append(call)
    return []


def _gives_frames(code: Code, call: Site) -> bool:
    if call.callee == "ConvLSTM2D":
        return code.value(call.argument("return_sequences")) is True
    inner = call.argument("layer", 0) if call.callee == "TimeDistributed" else None
    return inner is not None and inner.callee not in ("Dense", *_KEEP_AXES)


def _is_for_images(call: Site) -> bool:
    return call.callee == "Flatten" or _rank_for(call) == 4


def _flattened_early(scene: Scene, layer: str, rank: int, evidence: list[str]) -> Finding | None:
    code = scene.code
    layers = [call for call in code.calls() if call.callee[:1].isupper() and call.callee not in _KEEP_AXES]
    for call, following in itertools.pairwise(layers):
        if _FLATTENS.fullmatch(call.callee) and _rank_for(following) == rank:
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
