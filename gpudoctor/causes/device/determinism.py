"""Determinism is on, and an op has no seed or no deterministic kernel."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.device.shared.xla import without_xla
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SWITCHES = ("enable_op_determinism", "TF_DETERMINISTIC_OPS")
_UNDER_XLA = ("XLA implementation", "tf2xla", "HLO instruction")
_NO_SEED = "Op determinism is on, so random ops need a seed, and none is set"
_SEED = "Call `keras.utils.set_random_seed(1)` before the first random op."


def _says(match: Match) -> str:
    op = match.report.op
    return f"Op determinism is on, but {f'`{op}`' if op else 'an op'} has no deterministic kernel on this device"


def _advises(match: Match) -> list[str]:
    off = "Remove `enable_op_determinism()` or `TF_DETERMINISTIC_OPS`, keep the seeds, and restart."
    if match.report.has(*_UNDER_XLA):
        return ["Compile with `jit_compile=False`: the ordinary kernel may be deterministic.", off]
    return [off, 'To keep determinism, run that op under `tf.device("/CPU:0")`.']


def _examine(scene: Scene, match: Match) -> Finding | None:
    code, site = scene.code, _switch(scene)
    evidence = [f"`{site.text}` turned determinism on." if site else ""]
    if "seed" in match.text:
        seed = _users_seed(scene)
        setting = Insert(f"{code.spell('tensorflow.random.set_seed')}({seed or 0})", first=True)
        evidence.append("The seeds of Python and NumPy do not reach TensorFlow." if seed else "")
        fixes = [code.fix("Set TensorFlow's seed and run again", setting)]
    else:
        off = Insert("from tensorflow.python.framework.config import disable_op_determinism\ndisable_op_determinism()")
        varies = ["results may differ slightly from run to run"]
        fixes = [
            without_xla(scene) if scene.report.has(*_UNDER_XLA) else None,
            code.fix("Turn op determinism off, keeping the seeds", off, consequences=varies),
        ]
    return Finding(evidence=evidence, fixes=fixes, set_in=site.location if site else None)


def _switch(scene: Scene) -> Site | None:
    """The statement that turned determinism on."""
    for word in _SWITCHES:
        for statement in scene.code.history.mentioning(word):
            if word in statement.text:
                parts = site_of(statement).walk(ast.stmt)
                return next((part for part in parts if any(switch in part.text for switch in _SWITCHES)), None)
    return None


def _users_seed(scene: Scene) -> str | None:
    """The seed that the user gave to Python or NumPy, or else a variable that is named like one."""
    code = scene.code
    calls = [call for statement in code.history.mentioning("seed") for call in site_of(statement).calls()]
    seeds = (call.argument("seed", 0) for call in reversed(calls) if "seed" in call.callee.lower())
    written = (site.text for site in seeds if site and not site.function and type(code.value(site)) is int)
    named = (
        name
        for name, value in scene.namespace.items()
        if re.fullmatch(r"(?i)(?:[a-z]+_)*seed", name) and type(value) is int
    )
    return next(written, None) or next(named, None)


CAUSE = Cause(
    id="device.determinism",
    summary="Op determinism is on, and an op cannot honour it",
    explanation="After `enable_op_determinism()`, or with `TF_DETERMINISTIC_OPS=1`, such an op fails rather than vary.",
    check="Look for `enable_op_determinism` or `TF_DETERMINISTIC_OPS`, which `seed_everything` helpers often set.",
    remedies=[
        "If a seed is missing, call `tf.random.set_seed` or `keras.utils.set_random_seed` first.",
        "If the message mentions XLA, pass `jit_compile=False`: the ordinary kernel may be deterministic.",
        "Run that op on the CPU, or leave determinism off and keep the seeds.",
    ],
    signs=[
        Sign("Random ops require a seed to be set", PROOF, _NO_SEED, advice=_SEED),
        Sign("random ops must have a seed specified", PROOF, _NO_SEED, advice=_SEED),
        Sign("{have|has} {a|no} deterministic {XLA |GPU |}implementation", PROOF, _says, generic=True, advice=_advises),
        Sign("deterministic XLA implementation", PROOF, _says, advice=_advises),
        Sign("deterministic GPU implementation of", PROOF, _says, advice=_advises),
        Sign("Determinism is not yet supported", PROOF, _says, advice=_advises),
        Sign("that would have been executed is not deterministic", PROOF, _says, advice=_advises),
        Sign("run-to-run determinism is required", PROOF, _says, advice=_advises),
        Sign("when {op |}determinism is enabled", STRONG, generic=True),
    ],
    examine=_examine,
)
