"""Windows of a series that were cut to another length than those for training."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.input_shape.data import Misfit
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.edits.callers import replace_for_caller
from gpudoctor.edits.data import Transform
from gpudoctor.edits.preparation import training_inputs
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.data import Column
from gpudoctor.probes.shapes import fits
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import outermost, parameter_position, passed_for
from gpudoctor.scene.preparation import all_upstream
from gpudoctor.scene.splits import Split
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_CUT_AS_IN_TRAINING = "Cut the windows to the length used in training"
_MAKERS = {  # the argument that sets the length
    "timeseries_dataset_from_array": ("sequence_length", 2),
    "TimeseriesGenerator": ("length", 2),
    "sliding_window_view": ("window_shape", 1),
}


def windows_of_a_library(scene: Scene, split: Split, wanted: Shape) -> Finding | None:
    """Their pipeline or generator does not declare its length, so the source has to."""
    makers = scene.code.upstream(split.x_site, *_MAKERS) if split.x_site and split.kind != "arrays" else []
    steps = scene.code.value(makers[0].argument(*_MAKERS[makers[0].callee])) if makers else None
    if type(steps) is not int or len(wanted) != 3 or wanted[1] in (None, steps) or len(split.inputs) > 1:
        return None
    given = (None, steps, wanted[2])
    described = replace(split, inputs=[Column(split.name, given, "", None)])
    finding = other_windows(Misfit(scene, described, 0, given, wanted))
    return finding and replace(finding, evidence=[], probed=False)


def other_windows(misfit: Misfit) -> Finding | None:
    code, site, given, wanted = misfit.scene.code, misfit.split.x_site, misfit.given, misfit.wanted
    if site is None or len(given) not in (2, 3) or len(given) != len(wanted) or not fits(given[2:], wanted[2:]):
        return None
    if misfit.scene.is_training and not misfit.split.held_out:
        return None  # new windows for training may be meant for a new model
    length = _length_of(code, site, given[1], takes_a_tail=given[0] == 1)
    training = training_inputs(misfit.scene, misfit.split)
    trained = _length_of(code, training, wanted[1], takes_a_tail=False) if training else None
    if length is None or (trained is None and len(given) == 2):
        return None
    literals = _own_literals(misfit, training)
    text = _as_in_training(code, trained, length, wanted[1])
    fix = _at_the_setting(misfit, length, text, literals) or _in_each_place(misfit, text, literals)
    headline = f"`{misfit.column.name}` holds windows of {given[1]} steps, but the model takes {wanted[1]}"
    return misfit.finding(fix, headline=headline, set_in=code.origin(length))


def _own_literals(misfit: Misfit, training: Site | None) -> list[Site]:
    """Where the wrong length is written out on the way to these windows and their labels."""
    code, split = misfit.scene.code, misfit.split
    shared = all_upstream(code, training) if training else []
    parts = [part for data in (split.x_site, split.y_site) if data for part in all_upstream(code, data)]
    return [part for part in dict.fromkeys(parts) if part.text == str(misfit.given[1]) and part not in shared]


def _length_of(code: Code, data: Site, steps: int | None, takes_a_tail: bool) -> Site | None:
    lengths = (length for part in all_upstream(code, data) for length in _lengths_in(code, part, takes_a_tail))
    return next((length for length in lengths if steps and code.value(length) == steps), None)


def _lengths_in(code: Code, site: Site, takes_a_tail: bool) -> Iterator[Site]:
    """`n` in `series[i - n:i]`, `series[i:i + n]`, `series[-n:]` and a library's call."""
    if site.callee in _MAKERS and (length := site.argument(*_MAKERS[site.callee])):
        yield length
    if not isinstance(site.node, ast.Subscript):
        return
    index = site.at(site.node.slice)
    rows = (index.items or [index])[0].node
    if not isinstance(rows, ast.Slice) or rows.lower is None:
        return
    if rows.upper is None:
        if takes_a_tail and isinstance(rows.lower, ast.UnaryOp):
            yield site.at(rows.lower.operand)
        return
    for moved, other in ((rows.lower, rows.upper), (rows.upper, rows.lower)):
        end = code.origin(site.at(moved))
        if isinstance(end.node, ast.BinOp) and ast.unparse(end.node.left) == ast.unparse(other):
            yield end.at(end.node.right)


def _as_in_training(code: Code, trained: Site | None, use: Site, steps: int | None) -> str:
    """The training's own variable for the length, or else the number."""
    setting = trained and passed_for(code, trained)
    if not setting or not setting.name or parameter_position(setting) is not None or not code.binding(setting.text):
        return str(steps)
    origin = code.origin(use)
    return code.usable(setting.text, outermost(use) if origin.function else origin, steps)


def _at_the_setting(misfit: Misfit, length: Site, text: str, literals: list[Site]) -> Fix | None:
    """Where one variable or argument sets the length, the labels and the offsets follow it."""
    code, origin = misfit.scene.code, misfit.scene.code.origin(length)
    is_in_a_slice = isinstance(getattr(origin.parent, "node", None), ast.BinOp)
    if is_in_a_slice or any(literal != origin for literal in literals):
        return None
    is_a_default = parameter_position(length) is not None and passed_for(code, length) == length
    changes = replace_for_caller(code, length, text, length.text) if is_a_default else [origin.replace(text)]
    if not all(changes):
        return None
    # A setting that was edited since the training may be meant for a new model.
    cell = origin.statement.cell
    was_edited = any(run.is_same_cell(cell) and run.raw != cell.raw for run in code.history.cells)
    grade: Grade = "guess" if was_edited and origin.target else "likely"
    return misfit.fix(_CUT_AS_IN_TRAINING, list(filter(None, changes)), grade=grade)


def _in_each_place(misfit: Misfit, text: str, literals: list[Site]) -> Fix | None:
    """Offsets and counts may hide the length too. Shortening each window keeps the rows and their targets."""
    given, wanted = misfit.given[1] or 0, misfit.wanted[1] or 0
    if given > wanted:
        last = f"{{}}[:, -{text}:]"
        consequence = f"the model does not see the first {given - wanted} steps of each window"
        transform = Transform(last, last, takes_tables=False)
        return misfit.transformed(f"Keep the last {wanted} steps of each window", transform, consequence)
    changes = [literal.replace(text) for literal in literals]
    consequences = [f"takes each {given} on the way for the length of a window"]
    return misfit.fix(_CUT_AS_IN_TRAINING, changes, consequences=consequences, grade="guess")
