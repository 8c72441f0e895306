"""Records without labels, for which the notebook has a reader of its own that it did not use."""

from __future__ import annotations

import ast
import os
from typing import TYPE_CHECKING

from gpudoctor.causes.data.shared.file_fixes import first_argument
from gpudoctor.causes.data.shared.spec_faults import PARSERS, Entry, entries_in, faults_of
from gpudoctor.edits.callers import Changes, replace_for_caller, set_for_caller
from gpudoctor.scene.data_files import paths_at
from gpudoctor.scene.invocations import (
    default_of,
    every_call,
    helper_around,
    invocations,
    outermost,
    parameter_position,
)
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.probes.examples import Contents
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene

# A loader's defaults suit training, but predictions must line up with the ids.
_FOR_PREDICTING = {"ordered": True, "shuffle": False, "repeat": False}


def use_other_reader(scene: Scene, missing: Entry, contents: Contents, paths: list[str]) -> Fix | None:
    code, reader = scene.code, helper_around(missing.parser)
    if reader is None or (scene.call is not None and scene.call.method != "predict"):
        return None
    changes: Changes = []
    uses = [use for mention in _mentions(code, reader) for use in invocations(code, mention)]
    for use in (use for use in uses if _reads_these(scene, use, paths)):
        changes += _switch(code, use, missing, contents) or [None]
        changes += _keep_the_order(code, use)
    return code.fix("Read the records with the notebook's reader for unlabelled data", dict.fromkeys(changes))


def _mentions(code: Code, reader: Site) -> list[Site]:
    names = (
        name for statement in code.history.leading_to(code.unfinished) for name in site_of(statement).walk(ast.Name)
    )
    return [name for name in names if name.name == reader.defines and name.is_loaded]


def _reads_these(scene: Scene, use: Site, paths: list[str]) -> bool:
    code, start = scene.code, outermost(use)
    pipeline = start if use.caller else next((around for around in use.ancestors() if around.callee == "map"), use)
    arguments = [first_argument(call) for call in code.upstream(pipeline, "TFRecordDataset")]
    if files := {path for site in arguments for path in paths_at(code, site)}:
        return set(map(os.path.normpath, files)) <= set(map(os.path.normpath, paths))
    failed = scene.call.site_of("x") if scene.call else code.stack[-1]
    return failed is not None and start in code.upstream(failed)


def _switch(code: Code, use: Site, missing: Entry, contents: Contents) -> Changes:
    """By the notebook's own switch if it has one, be that in the reader or where the reader is chosen."""
    reader = helper_around(missing.parser)
    assert reader is not None
    entries = entries_in(code, missing.parser)
    if inner := _switch_around(missing.site):
        others = [entry for entry in entries if _switch_around(entry.site) != inner]
        return _pass_to_reader(code, use, reader, *inner) if others and not faults_of(others, contents) else []
    fitting = _fitting_readers(code, contents)
    outer = _switch_around(use)
    if fitting and outer and parameter_position(outer[0]) is not None:
        return replace_for_caller(code, outer[0], str(outer[1]), outer[0].text)
    if len(fitting) != 1 or not _can_stand_in(code, fitting[0], reader, use):
        return []
    return replace_for_caller(code, use, fitting[0].defines, "reader")


def _fitting_readers(code: Code, contents: Contents) -> list[Site]:
    parsers = (call for callee in PARSERS for call in every_call(code, callee))
    specs = ((helper_around(parser), entries_in(code, parser)) for parser in parsers)
    return [reader for reader, entries in specs if reader and entries and not faults_of(entries, contents)]


def _can_stand_in(code: Code, other: Site, reader: Site, use: Site) -> bool:
    """A later `map` that takes an image and a label would fail on an image alone."""
    is_defined = code.history.binding(other.defines, outermost(use).statement) is not None
    if not is_defined or len(other.parameters) != len(reader.parameters):
        return False
    if {len(result.items) for result in other.results} == {len(result.items) for result in reader.results}:
        return True
    maps = (call for line in code.unfinished for call in code.upstream(site_of(line), "map"))
    functions = (code.definition(mapped) for call in maps if (mapped := call.argument("map_func", 0)))
    return not any(function and len(function.parameters) > 1 for function in functions)


def _switch_around(site: Site) -> tuple[Site, bool] | None:
    """The parameter that decides whether the site runs, and the value for which it does not."""
    helper, inner = helper_around(site), site
    for around in site.ancestors():
        if isinstance(node := around.node, ast.If | ast.IfExp):
            is_negated = isinstance(node.test, ast.UnaryOp) and isinstance(node.test.op, ast.Not)
            test = around.at(node.test.operand if isinstance(node.test, ast.UnaryOp) and is_negated else node.test)
            runs_if_true = inner.node in (node.body if isinstance(node.body, list) else [node.body])
            if helper and test.name in helper.parameters:
                return test, runs_if_true == is_negated
        inner = around
    return None


def _pass_to_reader(code: Code, use: Site, reader: Site, switch: Site, value: bool) -> Changes:
    position, default = reader.parameters.index(switch.text), _default(reader, switch.text)
    if call := use.called_in:
        return set_for_caller(code, call, switch.text, str(value), position, default)
    if use.parent and use.parent.callee == "partial":
        return set_for_caller(code, use.parent, switch.text, str(value), None, default)
    return replace_for_caller(code, use, f"lambda record: {use.text}(record, {switch.text}={value})", "reader")


def _keep_the_order(code: Code, use: Site) -> Changes:
    changes: Changes = []
    while use.caller and (helper := helper_around(use)):
        use = use.caller
        for name, wanted in _FOR_PREDICTING.items():
            position = helper.parameters.index(name) if name in helper.parameters else None
            if position is not None and not use.argument(name, position) and _default(helper, name) == str(not wanted):
                changes += set_for_caller(code, use, name, str(wanted), position, str(not wanted))
    return changes


def _default(helper: Site, parameter: str) -> str:
    default = default_of(helper, parameter)
    return default.text if default else ""
