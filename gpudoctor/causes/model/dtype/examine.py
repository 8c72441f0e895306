"""Find the operand with the odd dtype in the user's code."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding, Match
from gpudoctor.causes.model.dtype.casts import Casts, Clash, odd_and_target
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import shorten
from gpudoctor.repair.code import Code, head_of
from gpudoctor.scene.dtypes import FRACTION, dtype_name, dtype_of_value
from gpudoctor.scene.passed_data import sliced_into
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TAKE_ANY = (
    "cast",
    "shape",
    "reshape",
    "print",
    "len",
    "float",
    "int",
    "expand_dims",
    "squeeze",
    "append",
    "transpose",
)
# The argument that must hold integers, by keyword and position.
_INTEGERS = {
    "gather": ("indices", 1),
    "gather_nd": ("indices", 1),
    "one_hot": ("indices", 0),
    "embedding_lookup": ("ids", 1),
    "sparse_softmax_cross_entropy_with_logits": ("labels", 0),
    "reshape": ("shape", 1),
}


def examine_dtypes(scene: Scene, match: Match) -> Finding | None:
    casts = _refused(scene, match) if "refused" in match else _mixed(scene, match)
    if casts is None:
        return None
    sources = _float64_sources(scene.code) if casts.odd == "float64" else []
    conversions = [source.replace(f'{source.operand}.astype("float32")') for source in sources]
    at_source = scene.code.fix("Convert the data to `float32` and run again", conversions)
    if not casts.clashes:
        return Finding(fixes=[at_source], settles=False)
    clash = casts.clashes[0]
    odd = f"`{shorten(clash.odd.text, 60)}` is `{casts.odd}`"
    if clash.other:
        kind = FRACTION if type(casts.dtypes.value(clash.other)) is float else f"`{casts.target}`"
        headline = f"{odd}, but `{shorten(clash.other.text, 60)}` is {kind}"
    else:
        headline = f"{odd}, but `{clash.operation.callee}` needs `{casts.target}`"
    truncates = "float" in casts.odd and "int" in casts.target
    in_place = scene.code.fix(
        f"Cast to `{casts.target}` and run again",
        _retype_variable(scene, casts) or casts.changes(),
        consequences=["cuts off any fractions"] if truncates else [],
    )
    # With several pipelines or arrays, the others would fail in their own steps.
    fixes = [at_source, in_place] if len(scene.datasets) > 1 or len(sources) > 1 else [in_place, at_source]
    evidence = [
        f"In `{shorten(clash.operation.text, 120)}`.",
        "NumPy and pandas make `float64` by default." if casts.odd == "float64" else "",
    ]
    return Finding(
        headline,
        evidence,
        fixes,
        scene.code.origin(clash.odd).location,
        probed=dtype_of_value(casts.dtypes.value(clash.odd)) is not None,
    )


def _mixed(scene: Scene, match: Match) -> Casts | None:
    types = _dtypes_named(match)
    if not types or not scene.code.stack:
        return None
    pair = odd_and_target(types[0], types[1] if len(types) > 1 else "float32")
    if pair is None:
        return None
    casts, statement = Casts(scene, *pair), scene.code.stack[0]
    is_ordered = "other" in match and match.report.has("Input y of", "as input #1", "x and y must")
    casts.find(statement, types.index(pair[0]) if is_ordered else None)
    if not casts.clashes and "other" in match:  # one argument must have the dtype that the callee asks for
        casts = Casts(scene, types[1], types[0]) if _is_harmless(types[1], types[0]) else casts
        _add_argument(casts, statement)
    return casts


def _dtypes_named(match: Match) -> list[str]:
    if "types" in match:
        words = re.findall(r"\w+", match["types"])
    else:
        words = [match[field] for field in ("one", "other") if field in match]
    return list(dict.fromkeys(map(dtype_name, words)))


def _is_harmless(given: str, wanted: str) -> bool:
    return "string" not in (given, wanted) and ("float" in wanted or "float" not in given)


def _refused(scene: Scene, match: Match) -> Casts | None:
    text = re.split(r"[;=\n]", scene.report.messages.partition("allowed values")[2])[0]
    casts = Casts(scene, dtype_name(match["refused"]), "float32" if re.search(r"\bfloat(?:32)?\b", text) else "int32")
    if casts.odd in ("string", casts.target) or not scene.code.stack:
        return None
    if casts.odd == "bool":
        casts.rewind(scene.code.stack[0])
    _add_argument(casts, scene.code.stack[0], wants_ids=casts.target == "int32")
    if casts.target == "float32":
        casts.follow(scene.code.stack[0])
    return casts


def _add_argument(casts: Casts, statement: Site, wants_ids: bool = False) -> None:
    """Add each argument of the odd dtype as a clash. Where integers are wanted, the argument must be an index."""
    for call in head_of(statement, ast.Call):
        if call.callee.startswith("assign") and call.receiver and casts.dtypes.of(call.receiver) == casts.odd:
            odd = [call.receiver]
        elif wants_ids:
            index = call.argument(*_INTEGERS[call.callee]) if call.callee in _INTEGERS else None
            odd = [index] if index and casts.dtypes.of(index) in (casts.odd, None) else []
        elif call.callee in _TAKE_ANY:
            continue
        else:
            odd = [argument for argument in call.arguments if casts.dtypes.of(argument) == casts.odd]
        for argument in odd:
            casts.add(Clash(call, argument, None), descend=not wants_ids)


def _retype_variable(scene: Scene, casts: Casts) -> list[Change]:
    """A variable that is assigned to cannot be cast, so it is made with the other dtype."""
    clash = casts.clashes[0]
    if clash.odd != clash.operation.receiver or not is_a(casts.dtypes.value(clash.odd), "Variable"):
        return []
    origin = scene.code.origin(clash.odd)
    if origin.callee != "Variable":
        return []
    return [origin.set_argument("dtype", scene.code.spell(f"tensorflow.{casts.target}"))]


def _float64_sources(code: Code) -> list[Site]:
    data = [passed for statement in code.unfinished[:1] for passed in sliced_into(code, site_of(statement))]
    arrays = (
        passed
        for passed in data
        if dtype_of_value(passed.value) == "float64" and is_a(passed.value, "ndarray", "Series")
    )
    return list(dict.fromkeys(passed.site for passed in arrays if passed.site))
