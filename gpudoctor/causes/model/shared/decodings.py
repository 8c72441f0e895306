"""How the code that is still to run reads a model's predictions, which a change to its output must not spoil."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.edits.heads import set_head, units_site
from gpudoctor.scene.heads import Head, LossKind
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_PREDICTS = ("predict", "predict_on_batch")
_FOR_ONE_NUMBER = ("around", "flatten", "ravel", "reshape", "rint", "round", "squeeze")


def head_fix(scene: Scene, head: Head, title: str, units: int, kind: LossKind, squash: str | None = None) -> Fix | None:
    """Give the output these units and this loss. It is a guess if later code would then misread the predictions."""
    changes = set_head(scene.code, head, units, kind, squash)
    if changes is None:
        return None
    has_one_unit = (head.shape or ())[-1:] == (1,)
    misreadings = _class_picks(scene) if units == 1 else []
    if has_one_unit and units > 1 and kind in ("sparse", "categorical"):
        for use in _uses_as_one_number(scene):
            rewritten = _as_class_pick(scene, use)
            changes += [rewritten] if rewritten else []
            misreadings += [] if rewritten else [use]
    consequences = [
        f"`{use.text}` was not written for such an output, and needs changing too" for use in misreadings[:1]
    ]
    return scene.code.fix(title, changes, consequences=consequences, grade="guess" if misreadings else "likely")


def _uses_as_one_number(scene: Scene) -> list[Site]:
    """Where a prediction is compared, rounded or flattened, or its first column is taken."""
    loaded = (site for site in still_to_run(scene.code, (ast.Name, ast.Call)) if site.callee or site.is_loaded)
    uses = []
    for prediction in (site for site in loaded if scene.code.origin(site).callee in _PREDICTS):
        use = prediction.parent
        use = use.parent if use and use.attr in _FOR_ONE_NUMBER else use
        if use and (isinstance(use.node, ast.Compare) or use.callee in _FOR_ONE_NUMBER or _takes_column_0(use)):
            uses.append(use)
    return uses


def _takes_column_0(use: Site) -> bool:
    return isinstance(use.node, ast.Subscript) and ast.unparse(use.node.slice) in ("(:, 0)", "(..., 0)")


def _as_class_pick(scene: Scene, use: Site) -> Change | None:
    """For `prediction > 0.5`, the best class in the same shape."""
    test = use.node
    if not (isinstance(test, ast.Compare) and len(test.ops) == 1 and isinstance(test.ops[0], ast.Gt | ast.GtE)):
        return None
    if scene.code.value(use.at(test.comparators[0])) != 0.5:
        return None
    return use.replace(f"{use.at(test.left).operand}.argmax(-1)[..., None]")


def _class_picks(scene: Scene) -> list[Site]:
    """Where predictions are turned into the position of the best unit."""
    calls = (call for call in still_to_run(scene.code, ast.Call) if call.callee in ("argmax", "argsort"))
    return [call for call in calls if scene.code.upstream(call, *_PREDICTS)]


def bare_picks(scene: Scene, head: Head | None = None) -> list[Site]:
    """The picks that take a unit's position for the label itself."""
    listed = _class_list(scene, head) if head else ""
    return [pick for pick in _class_picks(scene) if not _is_mapped(scene, pick) and not _meets(scene, pick, listed)]


def counts_from_0(scene: Scene, head: Head) -> bool:
    """Whether the notebook takes unit 0 for its first class, so that labels which start higher must be renumbered.

    It may map positions back to labels, have class weights that count from 0, or list one name for each unit.
    """
    maps_back = len(bare_picks(scene, head)) < len(_class_picks(scene))
    return maps_back or any(0 in weights for _, weights in class_weights(scene)) or bool(_class_list(scene, head))


def class_weights(scene: Scene) -> list[tuple[Site, dict[Any, Any]]]:
    calls = [*scene.code.running_calls, *scene.code.calls_ahead("fit")]
    sites = dict.fromkeys(filter(None, (call.argument("class_weight") for call in calls if call.callee == "fit")))
    return [(site, weights) for site in sites if type(weights := scene.code.value(site)) is dict]


def _class_list(scene: Scene, head: Head) -> str:
    """`names`, where the output has `len(names)` units and those are texts."""
    site = units_site(scene.code, head)
    counted = site.argument("", 0) if site and site.callee == "len" else None
    held = scene.code.value(counted)
    return counted.text if counted and type(held) in (list, tuple) and all(type(name) is str for name in held) else ""


def _meets(scene: Scene, pick: Site, listed: str) -> bool:
    """Whether a later statement uses the predicted positions together with that list."""
    name = pick.target.name if pick.target else None
    statements = (statement for statement in still_to_run(scene.code, ast.stmt) if statement != pick.parent)
    used = ({part.text for part in statement.walk()} for statement in statements if not statement.defines)
    return bool(name and listed) and any({name, listed} <= texts for texts in used)


def _is_mapped(scene: Scene, pick: Site) -> bool:
    """Whether the position of the best unit is shifted, or looked up in a list of classes."""
    name = pick.target.name if pick.target else None
    reads = (site for site in still_to_run(scene.code, ast.Name) if name and site.name == name and site.is_loaded)
    for use in (pick, *reads):
        parent = use.parent.node if use.parent else None
        is_shifted = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)
        is_looked_up = isinstance(parent, ast.Subscript) and parent.slice is use.node
        if is_shifted or is_looked_up or (use.parent and use.parent.callee == "inverse_transform"):
            return True
    return False
