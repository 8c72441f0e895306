"""A list of tensors that cannot be stacked, because their first axes differ."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_REDUCE = ("reduce_mean", "reduce_sum", "reduce_max", "reduce_min")
_STACK = ("stack", "convert_to_tensor", "reshape", "argmax", "squeeze", *_REDUCE)  # all of these pack a list
_MAKE_BATCHES = ("batch", "padded_batch", "predict_on_batch", "image_dataset_from_directory", "array_split")


def uneven_stack(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    shapes = match.report.find("values[0].shape = {a:shape} != values[{i:int}].shape = {b:shape}")
    stacking = _stacking(code) if shapes else None
    if not shapes or not stacking:
        return None
    call, listed = stacking
    first, odd, position = shapes.shape("a"), shapes.shape("b"), shapes.number("i")
    if not first or not odd or first[1:] != odd[1:]:
        return None
    name, parts = name_at(listed, "the list"), code.value(listed)
    is_known = type(parts) in (list, tuple)
    is_a_short_last = (odd[0] or 0) < (first[0] or 0) and (not is_known or position == len(parts) - 1)
    if is_a_short_last and _loops_over_batches(scene):
        headline = f"`{name}` holds batches of {first[0]} and a last one of {odd[0]}, which cannot be stacked"
        fix = _join(code, call, listed)
    else:
        headline = f"The tensors in `{name}` differ in length, {first[0]} against {odd[0]}, so they cannot be stacked"
        fix = _pad(code, call, listed)
    evidence = f"`{call.callee}` needs equal shapes, but item 0 is {first} and item {position} is {odd}."
    return Finding(headline, [evidence], [fix], set_in=call.location, probed=is_known)


def _stacking(code: Code) -> tuple[Site, Site] | None:
    """The running call that packs a list, and that list."""
    for call in (call for call in code.running_calls if call.callee in _STACK):
        listed = call.argument("values", 0) or call.argument("value")
        value = code.value(listed)
        if listed and type(value) in (list, tuple):
            if len({shape_of(item) for item in value}) > 1:
                return call, listed
        elif listed and value is None and call.callee in ("stack", "convert_to_tensor"):
            return call, listed
    return None


def _loops_over_batches(scene: Scene) -> bool:
    code = scene.code
    return bool(code.calls(*_MAKE_BATCHES)) or any(call.argument("step", 2) for call in code.calls("range"))


def _join(code: Code, call: Site, listed: Site) -> Fix | None:
    """Concatenate, unless an `axis` in the user's code would then mean another one."""
    title, concat = "Join the batches end to end", code.spell("tensorflow.concat")
    reducers = [site for site in (call, call.parent) if site and site.callee in (*_REDUCE, "argmax")]
    if any(_has_another_axis(code, reducer, -1) for reducer in reducers):
        return None
    if call.callee != "stack":
        return code.fix(title, listed.wrap(f"{concat}(", ", axis=0)"))
    if _has_another_axis(code, call, 0):
        return None
    return code.fix(title, call.replace(f"{concat}({listed.text}, axis=0)"))


def _has_another_axis(code: Code, call: Site, axis: int) -> bool:
    written = call.argument("axis", 1)
    return written is not None and code.value(written) != axis


def _pad(code: Code, call: Site, listed: Site) -> Fix | None:
    if call.callee not in ("stack", "convert_to_tensor") or call.argument("axis", 1):
        return None
    change = call.replace(f"{code.spell('tensorflow.ragged.stack')}({listed.text}).to_tensor()")
    return code.fix("Pad them to the longest", change, consequences=["adds zeros to the end of the shorter ones"])
