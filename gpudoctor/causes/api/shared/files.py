"""Propose changes to the names and formats of the files that Keras 3 saves and loads."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.library import runs_keras3
from gpudoctor.probes.saved_models import endpoints
from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.site import Site

_OLD_ENDING = r"(?:(?:\.weights)?\.(?:h5|hdf5|ckpt|keras|tf|model)|/)?"


def propose_for_saves(uses: Uses) -> Iterator[Proposal]:
    for call in uses.calls("ModelCheckpoint", "save_weights", "save", "save_model") if runs_keras3() else ():
        if call.callee == "save" and not (call.receiver and uses.is_of(call.receiver, "Model")):
            continue
        given = call.argument("filepath", int(call.callee == "save_model"))
        if given and (proposal := _propose_for_save(uses, call, given)):
            yield proposal


def _propose_for_save(uses: Uses, call: Site, given: Site) -> Proposal | None:
    code, tail = uses.code, _tail(uses.code, given)
    path = path_in(code.value(given)) or (re.sub(r"^\w*['\"]+|['\"]+$", "", tail.text) if tail else None)
    kind = code.value(call.argument("save_format"))
    plain = call.remove_arguments("save_format") if kind else []
    weights_only = call.callee == "save_weights" or code.value(call.argument("save_weights_only")) is True
    suffix = ".weights.h5" if weights_only else ".h5" if kind == "h5" else ".keras"
    refuses_h5 = weights_only or (call.callee == "ModelCheckpoint" and uses.is_failing(call))
    if path is None or path.endswith(suffix if refuses_h5 else (".keras", ".h5", ".hdf5")):
        return Proposal(call, "save_format=", "", plain) if plain else None
    if call.callee == "save" and _wants_a_saved_model(uses, kind) and not os.path.exists(path):
        return Proposal(call, "save", "export", [call.rename_callee("export"), *plain], "writes a SavedModel")
    new = re.sub(f"{_OLD_ENDING}$", suffix, path, count=1)
    if os.path.exists(new):
        return None
    if tail is None:
        return Proposal(call, path, new, [code.origin(given).replace(repr(new)), *plain], f"saves to `{new}`")
    twins = [it for it in uses.each(ast.Constant, ast.JoinedStr) if ast.dump(it.node) == ast.dump(tail.node)]
    renamed = [
        it.replace(re.sub(rf"{_OLD_ENDING}(['\"]+)$", rf"{suffix}\1", it.text, count=1))
        for it in dict.fromkeys([tail, *twins])
    ]
    return Proposal(call, path, new, [*renamed, *plain], f"saves to `{new}`")


def _wants_a_saved_model(uses: Uses, save_format: object) -> bool:
    read_as_one = uses.calls("from_saved_model") or any("saved_model.load" in it.text for it in uses.calls("load"))
    return bool(save_format == "tf" or read_as_one) and not uses.calls("load_model")


def _tail(code: Code, path: Site) -> Site | None:
    """The string literal with which a path ends."""
    site = code.origin(path)
    if isinstance(site.node, ast.BinOp) and isinstance(site.node.op, ast.Add | ast.Div):
        return _tail(code, site.at(site.node.right))
    if isinstance(site.node, ast.BinOp) and isinstance(site.node.op, ast.Mod):
        return _tail(code, site.at(site.node.left))
    if site.callee == "format" and site.receiver:
        return _tail(code, site.receiver)
    if site.callee in ("join", "str", "Path") and site.positional:
        return _tail(code, site.positional[-1])
    return site if isinstance(site.node, ast.Constant | ast.JoinedStr) and site.text[-1] in "'\"" else None


def propose_for_loads(uses: Uses) -> Iterator[Proposal]:
    """A SavedModel becomes the one layer of a model, which predicts as the old one did."""
    spell = uses.code.spell
    for call in uses.calls("load_model") if runs_keras3() else ():
        given = call.argument("filepath", 0)
        path = path_in(uses.code.value(given))
        found = sorted(
            endpoints(Path(path)) if path else [], key=lambda it: (it.name != "serve", it.name != "serving_default")
        )
        if given is None or not found or len(found[0].inputs) != 1:
            continue
        endpoint, (shape, dtype) = found[0], *found[0].inputs.values()
        layers = [
            f"{spell('keras.Input')}({shape[1:]}, dtype={dtype!r})",
            f"{spell('keras.layers.TFSMLayer')}({given.text}, call_endpoint={endpoint.name!r})",
        ]
        if endpoint.name != "serve" and len(endpoint.outputs) == 1:  # a signature gives a dict
            layers.append(f"{spell('keras.layers.Lambda')}(lambda outputs: outputs[{endpoint.outputs[0]!r}])")
        model = f"{spell('keras.Sequential')}([\n" + "".join(f"    {it},\n" for it in layers) + "])"
        limits = "the model predicts, but has no inner layers, loss or optimizer"
        yield Proposal(call, "load_model", "TFSMLayer", [call.replace(model)], limits)
