"""A layer that cannot take what the layer before it gives, while the model is being built."""

from __future__ import annotations

import ast
import itertools
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.shared.shape_fixes import rebuilt
from gpudoctor.edits.layers import take_out
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.layers import RECURRENT
from gpudoctor.repair.code import Code
from gpudoctor.scene.layer_sites import pretrained_calls
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WINDOWS = re.compile(r"(?P<kind>\w*(?:Conv|Pool|Pooling|Dropout|UpSampling))(?P<axes>[123])D")
_KEEP_AXES = ("Dropout", "BatchNormalization", "LayerNormalization", "Activation")


def lost_axes(scene: Scene, layer: str, shape: Shape, rank: int) -> Finding | None:
    """`layer` needs `rank` axes, and gets `shape`."""
    code = scene.code
    evidence = [f"{layer} needs {rank} axes, counting the batch, but gets {shape}."]
    if len(shape) > 2:
        return _other_dimension(scene, layer, len(shape) - 2, rank - 2, evidence)
    made = [call for call in code.calls() if call.callee[:1].isupper() and call.callee not in _KEEP_AXES]
    for call, following in itertools.pairwise(made):
        if re.fullmatch(r"Flatten|Global\w+D", call.callee) and _rank_for(following) == rank:
            fix = (
                code.fix(f"Take out that `{call.callee}`", changes, rebuilt(scene))
                if (changes := take_out(call))
                else None
            )
            headline = f"`{call.callee}` leaves one vector for each sample, but {layer} comes after it"
            return Finding(headline, evidence, [fix], set_in=call.location)
    bases = [call for call in pretrained_calls(code) if _has_a_top(code, call) or code.value(call.argument("pooling"))]
    if rank != 4 or len(bases) != 1:
        return None
    base, has_a_top = bases[0], _has_a_top(code, bases[0])
    changes = base.remove_arguments("pooling", "classes", "classifier_activation")
    changes += [base.set_argument("include_top", "False")] if has_a_top else []
    ending = "still ends in its classifier" if has_a_top else "pools its features already"
    fix = code.fix("End the base at its feature maps", changes, rebuilt(scene))
    return Finding(f"`{base.callee}` {ending}, but {layer} needs feature maps", evidence, [fix], set_in=base.location)


def states_passed_on(scene: Scene) -> Finding | None:
    """A recurrent layer with `return_state` gives a list, and the next layer takes one tensor."""
    code = scene.code
    for given in (inputs for call in code.running_calls if (inputs := call.argument("inputs", 0)) and inputs.name):
        origin = code.origin(given)
        maker = origin.func.calls(*RECURRENT) if isinstance(origin.node, ast.Call) else []
        if maker and code.value(maker[0].argument("return_state")) and type(code.value(given)) in (list, tuple):
            return Finding(
                f"`{name_at(given, 'The input')}` is the output and the states of a layer with `return_state=True`",
                fixes=[code.fix("Pass on only the output", given.wrap("", "[0]"), grade="exact")],
                set_in=maker[0].location,
                probed=True,
            )
    return None


def _has_a_top(code: Code, base: Site) -> bool:
    return bool(code.value(base.argument("include_top"), True))


def _rank_for(call: Site) -> int | None:
    window = _WINDOWS.fullmatch(call.callee)
    return int(window["axes"]) + 2 if window else 3 if call.callee in RECURRENT else None


def _other_dimension(scene: Scene, layer: str, axes: int, wanted: int, evidence: list[str]) -> Finding | None:
    """A pooling layer for images among the layers for sequences, or the reverse."""
    code = scene.code
    windows = [(call, found) for call in code.calls() if (found := _WINDOWS.fullmatch(call.callee))]
    strays = [(site, found["kind"]) for site, found in windows if int(found["axes"]) == wanted]
    others = [site for site, found in windows if int(found["axes"]) == axes] + code.calls("Embedding") * (axes == 1)
    if not strays or not others or any("Conv" in kind for _, kind in strays):
        return None
    changes = []
    for call, kind in strays:
        sizes = [site for site in (call.argument("pool_size", 0), call.argument("strides", 1)) if site]
        lists = [(size, value) for size in sizes if type(value := code.value(size)) in (tuple, list)]
        changes += [site.replace(str(value[0])) for site, value in lists]
        if call.receiver:
            changes.append(call.rename_callee(f"{kind}{axes}D"))
        elif isinstance(call.node, ast.Call):
            changes.append(call.func.replace(code.spell(f"keras.layers.{kind}{axes}D")))
    call, kind = strays[0]
    fix = code.fix(f"Use `{kind}{axes}D`", changes, rebuilt(scene))
    headline = f"{layer} is a `{call.callee}`, but the layers before it are {axes}D"
    return Finding(headline, evidence, [fix], set_in=call.location)
