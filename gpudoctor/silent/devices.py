"""Work that ran on another device than the user meant."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from gpudoctor.causes import all_causes
from gpudoctor.causes.cause import Cause, Finding
from gpudoctor.causes.device.shared.placement import device_in
from gpudoctor.causes.shared.cuda import finding_of
from gpudoctor.core.budget import Budget
from gpudoctor.probes import backends
from gpudoctor.repair.code import Code
from gpudoctor.scene.scene import Scene
from gpudoctor.scene.staged import StagedScene
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement
from gpudoctor.system import nvml
from gpudoctor.system.machine import tensorflow_devices

_MAY_BE_SKIPPED = ast.If | ast.IfExp | ast.ExceptHandler | ast.While | ast.Match | ast.BoolOp


def absent_devices(history: History, namespace: Mapping[str, Any], budget: Budget) -> Iterator[tuple[StagedScene, str]]:
    """Each `tf.device` of the last cell that surely ran, and names a device that does not exist."""
    devices, code = tensorflow_devices(), Code(history, namespace)
    for statement, call in _device_calls(history) if devices else ():
        name = code.value(call.argument("device_name", 0))
        is_tensorflows = getattr(code.value(call.receiver), "__name__", "").startswith("tensorflow")
        asked = device_in(name) if type(name) is str and "job:" not in name else None
        if is_tensorflows and asked and asked not in (devices or ()) and _surely_ran(call, site_of(statement)):
            lines = [(call.statement.cell, call.node.lineno), (statement.cell, statement.first_line)]
            yield StagedScene(history, namespace, lines, budget), name


def unused_gpu(scene: Scene) -> tuple[Cause, Finding] | None:
    """The machine has a GPU that Keras' back end did not find, and the user did not hide it."""
    backend = backends.active()
    if not backend.has_found_no_gpu() or not (gpus := nvml.read(patience=1).gpus):
        return None
    from gpudoctor.system.stack import why_no_gpu

    link = why_no_gpu(scene.machine, scene.budget) if backend.runs_tensorflow_ops else None
    cause = next(cause for cause in all_causes() if cause.id == ((link and link.cause) or "cuda.no-gpu"))
    headline = f"{backend.title} trained on the CPU, although this machine has a {gpus[0].name or 'GPU'}"
    if link is None:
        return cause, Finding(headline, remedies=["Run `%gpudoctor` to see why."], probed=True)
    return cause, replace(finding_of(link), headline=headline, evidence=link.notes)


def _device_calls(history: History) -> list[tuple[Statement, Site]]:
    statements = (statement for statement in history.statements(history.cells[-1]) if not statement.is_definition)
    return [
        (statement, call)
        for statement in statements
        for holder in [*history.reach(statement).definitions, statement]
        for call in site_of(holder).calls("device")
    ]


def _surely_ran(call: Site, statement: Site) -> bool:
    """Whether no branch or `return` could have kept the statement from making the call."""
    if any(isinstance(around.node, _MAY_BE_SKIPPED) for around in call.ancestors()):
        return False
    function = call.function
    if function is None:
        return True
    if any(leaving.node.lineno < call.node.lineno for leaving in function.walk(ast.Return)):
        return False
    entries = (entry for entry in statement.calls(function.defines) if entry.function is None)
    return any(_surely_ran(entry, statement) for entry in entries)
