"""Run an op in a wider dtype, between two casts."""

from __future__ import annotations

import ast
import re

from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import attribute
from gpudoctor.core.wording import names
from gpudoctor.repair.code import Code, head_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

WIDER = {
    **dict.fromkeys(("float16", "bfloat16"), "float32"),
    **dict.fromkeys(("uint8", "int8", "int16", "uint16"), "int32"),
    "uint32": "int64",
}
_GIVES_INDICES_OR_PARTS = re.compile("svd|qr|eig|top|arg|unique|lu$")  # so that no one cast can narrow the result


def wrong_dtype(code: Code, op: str, dtype: str) -> Finding | None:
    """Compute the op in a dtype that holds every value of its input, and give the result the input's dtype again."""
    call = _call_of(code, op) if dtype in WIDER else None
    if call is None:
        return None
    wider = WIDER[dtype]
    narrow = [site for site in call.arguments if attribute(attribute(code.value(site), "dtype"), "name") == dtype]
    narrow = narrow or call.arguments[:1]
    changes = [change for site in narrow for change in _cast(code, site, wider)]
    consequences = []
    if dtype.endswith("float16") and not _GIVES_INDICES_OR_PARTS.search(op):
        changes += _cast(code, call, dtype)
    else:
        consequences.append(f"the result is {wider}")
    return Finding(
        f"`{call.callee}` has no kernel here for {dtype}, the dtype of {names(site.text for site in narrow)}",
        fixes=[code.fix(f"Compute it in {wider}", changes, consequences=consequences)],
        set_in=call.location,
    )


def _call_of(code: Code, op: str) -> Site | None:
    """The call in the failed statement that is named like the op, or else its only call."""
    calls = head_of(code.stack[0], ast.Call) if code.stack else []
    alike = [call for call in calls if op and call.callee.replace("_", "")[:3] in op and call.argument("x", 0)]
    if alike:
        return alike[-1]
    return calls[0] if len(calls) == 1 else None


def _cast(code: Code, site: Site, dtype: str) -> list[Change]:
    return site.wrap(f"{code.spell('tensorflow.cast')}(", f", {code.spell(f'tensorflow.{dtype}')})")
