"""Propose changes to metrics that rely on what Keras 2 did for them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.logs import metrics_of
from gpudoctor.causes.api.shared.networks import Network, fits
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import is_a
from gpudoctor.probes.library import plainly_meant, runs_keras3
from gpudoctor.source.site import Site

_CASTS = ("cast", "cast_to_floatx", "to_float", "argmax", "py_function", "numpy_function", "one_hot")
_SAY_NOTHING = {"out", "output", "outputs", "head", "layer", "pred", "prediction", "branch"}
_ABOUT_OUTPUT_KEYS = (
    "in loss dict, but found loss.keys",
    "in the loss argument, can't be found in",
    "not correspond to any model output",
    "Found unexpected {keys|losses or metrics} that do not correspond",
)
_TAKE_INDICES = "gather|take|sparse|top_k|confusion"
_RESHAPES = ("flatten", "batch_flatten", "ravel", "reshape", "squeeze", "expand_dims")


def propose_for_metric_lists(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 took one metric without a list, and gave each output all the metrics of a flat list."""
    is_named = uses.error_says("Invalid metrics", "when providing the metrics argument as a list")
    networks = {call: Network(uses, call.func.holder) for call in uses.calls("compile") if call.receiver}
    networks |= {
        network.compile: network
        for _, network in fits(uses, "evaluate", "train_on_batch")
        if network.compile and network.output_names
    }
    for call, network in networks.items() if runs_keras3() else ():
        given = call.argument("metrics")
        if given is None:
            continue
        outputs, written = len(network.output_names), uses.maker(given)
        is_single = is_a(uses.value(given), "str", "function") or uses.is_of(given, "Metric")
        items = [given] if is_single else written.items
        is_flat = bool(items) and not any(uses.code.origin(item).items for item in items)
        before, after = ("[", "]") if is_single else ("", "")
        if is_flat and outputs > 1 and len(items) != outputs:
            objects = [item for item in items if uses.is_of(item, "Metric")]
            if objects and (written != given or not all(item.callee for item in objects)):
                if not all(item.callee for item in objects):
                    continue  # one object would add up the scores of all the outputs
                changes = [given.replace(f"[{before}{written.text}{after} for _ in range({outputs})]")]
            else:
                changes = given.wrap(f"[{before}", f"{after} for _ in range({outputs})]")
            yield Proposal(call, f"metrics={given.text}", "a list for each output", changes, ran_earlier=is_named)
        elif is_single:
            yield Proposal(call, given.text, f"[{given.text}]", given.wrap(before, after))


def propose_for_output_keys(uses: Uses) -> Iterator[Proposal]:
    """The dicts in `compile` go by the names of the outputs, which may have been changed since."""
    is_named = uses.error_says(*_ABOUT_OUTPUT_KEYS)
    for fit, network in fits(uses, "evaluate"):
        outputs = network.output_keys
        for role in ("loss", "loss_weights", "metrics") if network.compile and outputs else ():
            given = network.compile and network.compile.argument(role, 1 if role == "loss" else None)
            written = uses.maker(given) if given else None
            if written is None or not isinstance(written.node, ast.Dict):
                continue
            keys = [written.at(key) for key in written.node.keys if isinstance(key, ast.Constant)]
            free = [name for name in outputs if name not in written.entries]
            strays = {key: _output_meant(str(uses.value(key)), free) for key in keys if uses.value(key) not in outputs}
            if all(strays.values()) and len(set(strays.values())) == len(strays):
                for key, meant in strays.items():
                    changes = [each.replace(repr(meant)) for each in (key, *_label_keys(uses, fit, uses.value(key)))]
                    yield Proposal(key, key.text, repr(meant), changes, ran_earlier=is_named)


def _label_keys(uses: Uses, fit: Site, name: str) -> list[Site]:
    """Where the labels are given under the same name. A table's column of that name is another matter."""
    given = [fit.argument("y", 1) or fit.argument("x", 0), fit.argument("validation_data")]
    written = (part for site in given if site for part in uses.code.upstream(site) if name in part.entries)
    own = [part for part in written if not (part.parent and part.parent.callee in ("DataFrame", "rename", "agg"))]
    return [
        part.at(key) for part in own for key in getattr(part.node, "keys", ()) if getattr(key, "value", None) == name
    ]


def _output_meant(key: str, outputs: list[str]) -> str | None:
    words = set(key.lower().split("_")) - _SAY_NOTHING
    alike = [name for name in outputs if words and words == set(name.lower().split("_")) - _SAY_NOTHING]
    return alike[0] if len(alike) == 1 else plainly_meant(key, outputs)


def propose_for_labels_in_metrics(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 gave `y_true` the dtype and rank of `y_pred`. Keras 3 does so for a loss, and not for a metric."""
    for fit, network in fits(uses) if runs_keras3() else ():
        outputs = network.output_names or [None]
        for index in range(len(outputs)) if network.compile else ():
            assert network.compile is not None
            for item in metrics_of(uses, network.compile, index, outputs):
                function = uses.code.definition(item)
                is_plain = function and isinstance(function.node, ast.FunctionDef) and len(function.parameters) > 1
                if function and is_plain and (proposal := _propose_for_metric(uses, function, fit, network)):
                    yield proposal


def _propose_for_metric(uses: Uses, function: Site, fit: Site, network: Network) -> Proposal | None:
    truth, prediction = function.parameters[:2]
    body = [part for result in function.results for part in uses.code.upstream(result)]
    if not any(isinstance(part.node, ast.BinOp) and _mixes(uses, part, truth, prediction) for part in body):
        return None
    if any(re.search(_TAKE_INDICES, part.callee) for part in body):
        return None
    on_truth = {part.callee for part in body if part.positional and part.positional[0].name == truth}
    is_indexed = any(isinstance(part.node, ast.Subscript) and "shape" not in part.holder.text for part in body)
    labels = uses.value(fit.argument("y", 1) if fit.callee == "fit" else None)
    is_known = is_a(labels, "ndarray", "Series")
    is_ported = any(part.attr and uses.dotted(part).startswith("keras.backend.") for part in body)
    needs_cast = (labels.dtype.kind in "iub" if is_known else is_ported) and on_truth.isdisjoint(_CASTS)
    is_reshaped = is_indexed or any(part.callee in (*_RESHAPES, "argmax") for part in body)
    needs_axis = network.width == 1 and (labels.ndim == 1 if is_known else is_ported) and not is_reshaped
    if not needs_cast and not needs_axis:
        return None
    ops = uses.code.spell("keras.ops")
    new = f"{ops}.cast({truth}, {prediction}.dtype)" if needs_cast else truth
    new = f"{ops}.reshape({new}, {ops}.shape({prediction}))" if needs_axis else new
    change = function.first_statement.precede(f"{truth} = {new}")
    return Proposal(function, f"{truth} in {function.defines}", new, [change])


def _mixes(uses: Uses, operation: Site, truth: str, prediction: str) -> bool:
    names = {part.name for part in uses.code.upstream(operation)}
    return {truth, prediction} <= names


def propose_for_metric_classes(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 never calls a metric's `reset_states`."""
    for definition in uses.subclasses("Metric") if runs_keras3() else ():
        old = definition.method("reset_states")
        found = old and re.search(r"def\s+(reset_states)", old.text)
        if old and found and not definition.method("reset_state"):
            calls = [
                call.rename_callee("reset_state") for call in uses.calls("reset_states") if _is_on(uses, call, old)
            ]
            yield Proposal(
                old, "reset_states", "reset_state", [old.replace_within(*found.span(1), "reset_state"), *calls]
            )


def _is_on(uses: Uses, call: Site, method: Site) -> bool:
    """Whether it calls this method of a user's class."""
    return uses.code.definition(uses.code.origin(call.func.holder).func) == method.parent
