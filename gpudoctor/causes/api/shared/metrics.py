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
    if not runs_keras3():
        return
    networks = {call: Network(uses, call.func.holder) for call in uses.calls("compile") if call.receiver}
    for _, network in fits(uses, "evaluate", "train_on_batch"):
        if network.compile and network.output_names:
            networks[network.compile] = network
    for call, network in networks.items():
        if metrics := call.argument("metrics"):
            yield from _propose_for_metric_list(uses, call, metrics, len(network.output_names))


def _propose_for_metric_list(uses: Uses, call: Site, metrics: Site, outputs: int) -> Iterator[Proposal]:
    written = uses.maker(metrics)
    is_single = is_a(uses.value(metrics), "str", "function") or uses.is_of(metrics, "Metric")
    items = [metrics] if is_single else written.items
    is_flat = bool(items) and not any(uses.code.origin(item).items for item in items)
    opening, closing = ("[", "]") if is_single else ("", "")
    if not (is_flat and outputs > 1 and len(items) != outputs):
        if is_single:
            yield Proposal(call, metrics.text, f"[{metrics.text}]", metrics.wrap(opening, closing))
        return
    # One object would add up the scores of all the outputs, so each must be made inside the comprehension.
    objects = [item for item in items if uses.is_of(item, "Metric")]
    if not all(item.callee for item in objects):
        return
    before, after = f"[{opening}", f"{closing} for _ in range({outputs})]"
    is_made_elsewhere = objects and written != metrics
    changes = [metrics.replace(before + written.text + after)] if is_made_elsewhere else metrics.wrap(before, after)
    is_named = uses.error_says("Invalid metrics", "when providing the metrics argument as a list")
    yield Proposal(call, f"metrics={metrics.text}", "a list for each output", changes, ran_earlier=is_named)


def propose_for_output_keys(uses: Uses) -> Iterator[Proposal]:
    """The dicts in `compile` go by the names of the outputs, which may have been changed since."""
    is_named = uses.error_says(*_ABOUT_OUTPUT_KEYS)
    for fit, network in fits(uses, "evaluate"):
        outputs, call = network.output_keys, network.compile
        if call is None or not outputs:
            continue
        for argument in filter(None, [call.argument("loss", 1), *map(call.argument, ("loss_weights", "metrics"))]):
            for key, meant in _outputs_meant(uses, uses.maker(argument), outputs).items():
                changes = [site.replace(repr(meant)) for site in (key, *_label_keys(uses, fit, uses.value(key)))]
                yield Proposal(key, key.text, repr(meant), changes, ran_earlier=is_named)


def _outputs_meant(uses: Uses, written: Site, outputs: list[str]) -> dict[Site, str | None]:
    """The output for each key of a dict that names none. Empty unless each of those stands for one of its own."""
    if not isinstance(written.node, ast.Dict):
        return {}
    keys = [written.at(key) for key in written.node.keys if isinstance(key, ast.Constant)]
    free = [name for name in outputs if name not in written.entries]
    meant = {key: _output_meant(str(uses.value(key)), free) for key in keys if uses.value(key) not in outputs}
    return meant if all(meant.values()) and len(set(meant.values())) == len(meant) else {}


def _label_keys(uses: Uses, fit: Site, name: str) -> list[Site]:
    """Where the labels are given under the same name. A table's column of that name is another matter."""
    labelled = [fit.argument("y", 1) or fit.argument("x", 0), fit.argument("validation_data")]
    written = (part for site in labelled if site for part in uses.code.upstream(site) if name in part.entries)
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
        for function in _metric_functions(uses, network):
            if proposal := _propose_for_labels(uses, function, fit, network):
                yield proposal


def _metric_functions(uses: Uses, network: Network) -> Iterator[Site]:
    """The user's `def` behind each metric that is a function of labels and predictions."""
    if network.compile is None:
        return
    outputs = network.output_names or [None]
    for index in range(len(outputs)):
        for metric in metrics_of(uses, network.compile, index, outputs):
            function = uses.code.definition(metric)
            if function and isinstance(function.node, ast.FunctionDef) and len(function.parameters) > 1:
                yield function


def _propose_for_labels(uses: Uses, function: Site, fit: Site, network: Network) -> Proposal | None:
    truth, prediction = function.parameters[:2]
    body = [part for result in function.results for part in uses.code.upstream(result)]
    if not any(_mixes(uses, part, truth, prediction) for part in body):
        return None
    if any(re.search(_TAKE_INDICES, part.callee) for part in body):
        return None
    are_whole, are_flat = _kind_of_labels(uses, fit, body)
    needs_cast = are_whole and not _casts(body, truth)
    needs_axis = are_flat and network.width == 1 and not _reshapes(body)
    if not needs_cast and not needs_axis:
        return None
    ops, new = uses.code.spell("keras.ops"), truth
    if needs_cast:
        new = f"{ops}.cast({new}, {prediction}.dtype)"
    if needs_axis:
        new = f"{ops}.reshape({new}, {ops}.shape({prediction}))"
    change = function.first_statement.precede(f"{truth} = {new}")
    return Proposal(function, f"{truth} in {function.defines}", new, [change])


def _kind_of_labels(uses: Uses, fit: Site, body: list[Site]) -> tuple[bool, bool]:
    """Whether they are whole numbers, and whether they have one axis. Unseen ones count as both in Keras 2's code."""
    labels = uses.value(fit.argument("y", 1) if fit.callee == "fit" else None)
    if is_a(labels, "ndarray", "Series"):
        return labels.dtype.kind in "iub", labels.ndim == 1
    is_for_keras2 = any(part.attr and uses.dotted(part).startswith("keras.backend.") for part in body)
    return is_for_keras2, is_for_keras2


def _casts(body: list[Site], name: str) -> bool:
    return any(part.callee in _CASTS and part.positional and part.positional[0].name == name for part in body)


def _reshapes(body: list[Site]) -> bool:
    is_indexed = any(isinstance(part.node, ast.Subscript) and "shape" not in part.holder.text for part in body)
    return is_indexed or any(part.callee in (*_RESHAPES, "argmax") for part in body)


def _mixes(uses: Uses, site: Site, truth: str, prediction: str) -> bool:
    """Whether it is arithmetic on both the labels and the predictions."""
    if not isinstance(site.node, ast.BinOp):
        return False
    return {truth, prediction} <= {part.name for part in uses.code.upstream(site)}


def propose_for_metric_classes(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 never calls a metric's `reset_states`."""
    for definition in uses.subclasses("Metric") if runs_keras3() else ():
        method = definition.method("reset_states")
        header = method and re.search(r"def\s+(reset_states)", method.text)
        if method and header and not definition.method("reset_state"):
            calls = [call for call in uses.calls("reset_states") if _is_on(uses, call, method)]
            changes = [method.replace_within(*header.span(1), "reset_state")]
            changes += [call.rename_callee("reset_state") for call in calls]
            yield Proposal(method, "reset_states", "reset_state", changes)


def _is_on(uses: Uses, call: Site, method: Site) -> bool:
    """Whether it calls this method of a user's class."""
    return uses.code.definition(uses.code.origin(call.func.holder).func) == method.parent
