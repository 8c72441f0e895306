"""Data for a finished model that has missed a step which the training data went through."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.core.objects import attribute
from gpudoctor.edits.data import transposition
from gpudoctor.edits.preparation import fitted_again, missed_steps, reuse, training_inputs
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
    site = misfit.split.x_site
    if site is None or len(misfit.split.inputs) != 1:
        return None
    finding = _untransformed(misfit) or _fitted_again(misfit, site)
    return finding or (_transposed(misfit) if misfit.split.kind == "arrays" else None)


def _untransformed(misfit: Misfit) -> Finding | None:
    missed = missed_steps(misfit.scene, misfit.split)
    if missed is None:
        return None
    width = attribute(missed.first_tool, "n_features_in_")
    given_in_training = misfit.scene.code.value(missed.steps[-1].data)
    sample = (width,) if width else (shape_of(given_in_training) or ())[1:]
    return misfit.finding(missed.fix(misfit.alike), note=missed.note) if fits(sample, misfit.given[1:]) else None


def _fitted_again(misfit: Misfit, site: Site) -> Finding | None:
    """An encoder or vectoriser that is fitted on other rows makes other columns."""
    code, training = misfit.scene.code, training_inputs(misfit.scene, misfit.split)
    pairs = fitted_again(code, site, training) if training else []
    if not pairs:
        return None
    fix = code.fix("Transform it without fitting again", [reuse(code, step, twin) for step, twin in pairs])
    note = "`fit_transform` learns its columns from this data, so they are not those of the training data."
    return misfit.finding(fix, note=note, set_in=pairs[0][0].call)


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
