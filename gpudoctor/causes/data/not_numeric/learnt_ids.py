"""The numbers that the text columns had in the table on which the model was trained."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any, NamedTuple

from gpudoctor.core.objects import is_a
from gpudoctor.edits.preparation import refitted_since
from gpudoctor.repair.code import Code
from gpudoctor.scene.class_names import own_numberings
from gpudoctor.scene.preparation import Step, same_values, steps_to, trainings
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.usage import member_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_ENCODING = ("transform", "fit_transform")


class _Selection(NamedTuple):
    table: Site
    columns: tuple[Any, ...]


def learnt_ids(scene: Scene, texts: dict[Any, list[str]], use: Site) -> dict[Any, str]:
    """Code for a dict from text to number, for each of these columns.

    Empty unless they are all encoded in the training's table, and nothing else is done to its inputs.
    """
    code = scene.code
    own = _selection(code, use)
    trained = {_selection(code, site) for call in trainings(scene) if (site := call.site_of("x"))}
    training = trained.pop() if len(trained) == 1 else None
    if own is None or training is None or own.columns != training.columns or use.function:
        return {}
    table, columns = training
    changes = [site_of(writer) for writer in code.history.providers(table.text, table.statement)[1:]]
    found: dict[Any, str] = {}
    for change in changes:
        if not isinstance(change.node, ast.Assign) or (column := member_of(change.node.targets[0])) is None:
            return {}
        if column in columns:
            numbering = _numbering(scene, change.at(change.node.value), texts.get(column, []), use)
            if column in found or numbering is None:
                return {}
            found[column] = numbering
    return found if found.keys() == texts.keys() else {}


def _selection(code: Code, inputs: Site) -> _Selection | None:
    """For `past[columns].values`, if `past` is a table as it was read or written out."""
    steps, selection = steps_to(code, inputs)
    if steps or not isinstance(selection.node, ast.Subscript):
        return None
    columns, table = code.value(selection.at(selection.node.slice)), selection.holder
    if type(columns) is not list or not table.name or not is_a(code.value(table), "DataFrame"):
        return None
    made = code.origin(table).callee
    return _Selection(table, tuple(columns)) if made.startswith("read_") or made == "DataFrame" else None


def _numbering(scene: Scene, value: Site, texts: list[str], use: Site) -> str | None:
    """For `encoder.fit_transform(column)` and `column.map(ids)`, if that encoder or dict knows all the texts."""
    code = scene.code
    while value.callee not in (*_ENCODING, "map") and not value.name and (earlier := same_values(code, value)):
        value = earlier
    tool = value.argument("arg", 0) if value.callee == "map" else value.receiver if value.callee in _ENCODING else None
    if not (texts and tool and tool.name) or refitted_since(code, Step(value, tool, value), use):
        return None
    own = (tool.name, f"{{label: number for number, label in enumerate({tool.name}.classes_)}}")
    return next((numbering for numbering, _ in own_numberings(scene, set(texts)) if numbering in own), None)
