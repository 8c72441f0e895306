"""Data for a finished model that has missed a step which the training data went through."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.edits.data import Transform, transposition
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site, name_at

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_RANDOM = ("normal", "uniform", "randn", "truncated_normal", "standard_normal")
_WIDTHS = (
    "to have value {wanted:int}{,|} but received input with shape {given:shape}",
    "expected shape=(None, {wanted:int}), found shape={given:shape}",
)


def unprepared(misfit: Misfit) -> Finding | None:
    if misfit.split.kind != "arrays" or misfit.split.x_site is None or len(misfit.split.inputs) != 1:
        return None
    return _untransformed(misfit, misfit.split.x_site) or _transposed(misfit)


def _untransformed(misfit: Misfit, site: Site) -> Finding | None:
    code = misfit.scene.code
    done = {call.receiver.text for call in code.upstream(site, "transform", "fit_transform") if call.receiver}
    fit_calls = code.calls_for_cell("fit")
    training = [site.argument("x", 0) for site in fit_calls if code.value(site.receiver) is misfit.scene.model]
    steps = [
        transform for transform in _transforms(code, training[-1] if training else None) if transform[0] not in done
    ]
    if not steps or not fits((shape_of(code.value(steps[-1][1])) or ())[1:], misfit.given[1:]):
        return None
    text = "".join(f"{name}.transform(" for name, _ in steps) + "{}" + ")" * len(steps)
    fix = misfit.transformed("Transform it like the training data", Transform(text, text))
    return misfit.finding(fix, note=f"The training data went through `{steps[0][0]}`, and this did not.")


def _transforms(code: Code, site: Site | None) -> list[tuple[str, Site]]:
    """The fitted transformers that led to a value, the last first, each with what it was given."""
    origin = site and code.origin(site)
    if not origin or origin.callee not in ("transform", "fit_transform") or not origin.receiver:
        return []
    name, argument = origin.receiver.name, origin.argument("X", 0)
    return [(name, argument), *_transforms(code, argument)] if name and argument else []


def _transposed(misfit: Misfit) -> Finding | None:
    if len(misfit.given) != 2 or not fits(misfit.given[::-1], misfit.wanted) or not _has_samples_in_columns(misfit):
        return None
    fix = misfit.transformed("Put the samples in rows", transposition(misfit.scene.code))
    return misfit.finding(fix, note="The samples are in its columns.")


def _has_samples_in_columns(misfit: Misfit) -> bool:
    """Whether more than its shape says so: a label for each column, a single column, or code that turned it."""
    if labels := misfit.split.labels:
        return (labels[0].shape or ())[:1] == misfit.given[1:]
    origin = misfit.split.x_site and misfit.scene.code.origin(misfit.split.x_site)
    was_turned = origin is not None and (origin.text.endswith(".T") or origin.callee in ("transpose", "reshape"))
    return was_turned or misfit.given[1] == 1


def other_noise(scene: Scene, match: Match) -> Finding | None:
    """Random vectors of another width than the generator takes."""
    code, widths = scene.code, next(filter(None, map(match.report.find, _WIDTHS)), None)
    if widths is None or len(widths.shape("given")) != 2:
        return None
    wanted, given = widths.number("wanted"), widths.shape("given")[1]
    passed = (call.argument("inputs", 0) or call.argument("x") for call in code.running_calls)
    for draw in map(code.origin, filter(None, passed)):
        width = _width_drawn(code, draw) if draw.callee in _RANDOM else None
        if width and code.value(width) == given:
            origin = code.origin(width)
            return Finding(
                f"`{name_at(draw, draw.callee)}` draws vectors of {given}, but the model takes {wanted}",
                fixes=[code.fix(f"Draw vectors of {wanted}", origin.replace(str(wanted)))],
                set_in=origin.location,
            )
    return None


def _width_drawn(code: Code, draw: Site) -> Site | None:
    if draw.callee == "randn":
        return draw.argument("d1", 1)
    shapes = map(code.origin, filter(None, (draw.argument("shape", 0), draw.argument("size", 2))))
    return next((shape.items[-1] for shape in shapes if shape.items), None)
