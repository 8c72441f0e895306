"""Add a layer to a model, or take one out, in the user's source."""

from __future__ import annotations

import ast

from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import keep_only, without_call, without_item
from gpudoctor.source.site import Site


def put_before(code: Code, call: Site, layer_code: str) -> list[Change]:
    """Put a new layer before the one that this call makes: in a list, in `add`, or where it is applied."""
    while (parent := call.parent) and parent.callee in ("TimeDistributed", "Bidirectional"):
        call = parent
    if parent and isinstance(parent.node, ast.List):
        return call.wrap(f"{layer_code},{_gap(call)}", "")
    if parent and parent.callee == "add" and parent.receiver:
        return [call.precede(f"{parent.receiver.text}.add({layer_code})")]
    return [change for tensor in _inputs_of(code, call) for change in tensor.wrap(f"{layer_code}(", ")")]


def _inputs_of(code: Code, call: Site) -> list[Site]:
    """The tensors that the layer is applied to, at once or through its variable."""
    uses = [call.called_in] if call.called_in else []
    if call.target:
        uses += [site for site in code.calls() if site.func.text == call.target.text]
    return list(filter(None, (use.argument("inputs", 0) for use in uses)))


def put_after(call: Site, layer_code: str) -> list[Change]:
    """Put a new layer after the one that this call makes."""
    parent = call.parent
    if parent and isinstance(parent.node, ast.List):
        return call.wrap("", f",{_gap(call)}{layer_code}")
    if parent and parent.callee == "add" and parent.receiver and parent.is_a_statement:
        gap = _gap(parent) if parent.starts_its_line else "; "
        return parent.wrap("", f"{gap}{parent.receiver.text}.add({layer_code})")
    return call.called_in.wrap(f"{layer_code}(", ")") if call.called_in else []


def take_out(call: Site) -> list[Change]:
    """Leave out the layer that this call makes."""
    parent = call.parent
    if parent and isinstance(parent.node, ast.List):
        return without_item(call)
    if parent and parent.callee == "add":
        return [without_call(parent)]
    tensor = call.called_in and call.called_in.argument("inputs", 0)
    return keep_only(parent, tensor) if parent and tensor else []


def _gap(call: Site) -> str:
    return "\n" + " " * call.node.col_offset if call.starts_its_line else " "
