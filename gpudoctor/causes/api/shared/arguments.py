"""Propose changes to keywords that a call does not take, and values that Keras does not."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.causes.shared.outdated import KERAS1_KEYWORDS, KERAS2_KEYWORDS, TF1_KEYWORDS
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_library_object, keras_name, parameters, plainly_meant, public_names, runs_keras3
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

# Keras takes these through `**kwargs`, so no signature shows them.
_UNLISTED = ("input_shape", "input_dim", "inputs", "outputs", "name", "trainable", "dtype", "alpha", "decay")
_ONE_THREAD = "loads batches in one thread; a `PyDataset` takes `workers` itself"
_DROPPED = {
    "workers": _ONE_THREAD,
    "use_multiprocessing": "",
    "max_queue_size": "",
    "input_length": "",
    "period": "saves after every epoch",
    "schedule_decay": "",
    "write_grads": "",
    "embeddings_layer_names": "",
    "experimental_run_tf_function": "",
    "fused": "",
    "options": "",
    "save_traces": "",
    "show_accuracy": "",
    "nb_worker": _ONE_THREAD,
    "pickle_safe": "",
}
_EVERY_NTH_EPOCH = """\
def every_nth_epoch(checkpoint, period):
    save = checkpoint.on_epoch_end

    def on_epoch_end(epoch, logs=None):
        if (epoch + 1) % checkpoint.period == 0:
            save(epoch, logs)

    checkpoint.period, checkpoint.on_epoch_end = period, on_epoch_end
    return checkpoint"""
_SAMPLE_COUNTS = {
    "samples_per_epoch": ("steps_per_epoch", "generator"),
    "nb_val_samples": ("validation_steps", "validation_data"),
    "val_samples": ("steps", "generator"),
}
_SWALLOWED = ("input_length",)  # Keras 3 only warns
_DROPPED_IF = {"time_major": False, "groups": 1, "sample_weight_mode": None, "renorm": False, "dynamic": False}
_IDENTIFIERS = {
    "activation": "activations",
    "optimizer": "optimizers",
    "loss": "losses",
    "metrics": "metrics",
    "kernel_initializer": "initializers",
}
_SHORT_NAMES = ("mse", "mae", "mape", "msle", "kld", "bce", "acc", "accuracy", "ce", "crossentropy", "log_cosh")
_ALIASES = {"initializers": ("normal", "uniform", "one", "zero"), "activations": ("swish", "leaky_relu")}
_SYNONYMS = {"rmse": "root_mean_squared_error", "xavier": "glorot_uniform", "logcosh": "log_cosh"}


def propose_for_keywords(uses: Uses) -> Iterator[Proposal]:
    for call in uses.each(ast.Call):
        given = list(filter(None, call.keywords))
        taken, is_open = accepted(uses, call) if given else ([], True)
        unknown = (
            [keyword for keyword in given if keyword not in (*taken, *(_UNLISTED if is_open else ()))] if taken else []
        )
        dropped = [keyword for keyword in unknown if _is_dropped(uses, call, keyword, is_open)]
        if "epsilon" in given and call.keywords["epsilon"].text == "None" and uses.is_of(call, "BaseOptimizer"):
            dropped.append("epsilon")  # it stood for the default
        dropped += [name for name in unknown if name == "batch_size" and call.callee == "TensorBoard"]
        if "period" in dropped and uses.code.value(call.keywords["period"]) != 1 and not call.argument("save_freq"):
            yield _keeping_the_period(call, dropped)
            dropped, unknown = [], [name for name in unknown if name not in dropped]
        for name in dropped:
            yield Proposal(call, f"{name}=", "", call.remove_arguments(*dropped), _DROPPED.get(name, ""))
        free = [name for name in (*taken, *(_UNLISTED if is_open else ())) if call.argument(name) is None]
        for keyword in unknown:
            if keyword not in dropped and (proposal := _propose_for_keyword(uses, call, keyword, free)):
                yield proposal


def _keeping_the_period(checkpoint: Site, dropped: list[str]) -> Proposal:
    """`save_freq` counts batches, whose number in an epoch is seldom known, and it sees no validation scores."""
    helper = Insert(_EVERY_NTH_EPOCH, first=True)
    around = checkpoint.wrap("every_nth_epoch(", f", {checkpoint.keywords['period'].text})")
    return Proposal(
        checkpoint, "period=", "every_nth_epoch(…)", [helper, *checkpoint.remove_arguments(*dropped), *around]
    )


def propose_for_options(uses: Uses) -> Iterator[Proposal]:
    """An old keyword among `**options`. The dict keeps its key, which other code may read."""
    for call in uses.each(ast.Call):
        options = uses.options(call)
        taken = accepted(uses, call)[0] if options else []
        old = [key for key in options if key not in taken and taken]
        renamed = {key: KERAS2_KEYWORDS[key] for key in old if KERAS2_KEYWORDS.get(key) in taken}
        dropped = [key for key in old if key in _DROPPED and key not in _SWALLOWED]
        if runs_keras3() and (renamed or dropped):
            key = f"{renamed}.get(key, key)" if renamed else "key"
            kept = f" if key not in {dropped}" if dropped else ""
            spread = call.keywords[None]
            change = spread.replace(f"{{{key}: value for key, value in {spread.operand}.items(){kept}}}")
            yield from (Proposal(call, f"{name}=", f"{new}=", [change]) for name, new in renamed.items())
            yield from (Proposal(call, f"{name}=", "", [change], _DROPPED[name]) for name in dropped)


def propose_for_input_lengths(uses: Uses) -> Iterator[Proposal]:
    """Keras 2 built a `Sequential` from its `Embedding`'s `input_length`, so that it had weights before `fit`."""
    is_named = uses.error_says("but the layer was expecting 0 weights")
    needs_weights = uses.calls("set_weights", "load_weights", "count_params") and runs_keras3()
    for layer in uses.calls_so_far("Embedding") if needs_weights else ():
        length = layer.argument("input_length")
        if length and not layer.called_in and not layer.argument("input_shape"):
            change = layer.rename_keyword("input_length", "input_shape")
            changes = [change, *length.wrap("(", ",)")]
            yield Proposal(layer, "input_length=", f"input_shape=({length.text},)", changes, ran_earlier=is_named)


def accepted(uses: Uses, call: Site) -> tuple[list[str], bool]:
    """The parameters of what is called, if that is TensorFlow's or Keras', and whether it takes others too."""
    target = uses.target(call)
    if target is None and call.callee.endswith("_generator") and call.receiver and uses.is_of(call.receiver, "Model"):
        names, is_open = parameters(attribute(uses.class_of(call.receiver), call.callee.removesuffix("_generator")))
        return [*names, "generator"], is_open
    if target is None and isinstance(call.node, ast.Call):
        target = uses.successor(call.func)
    if target is keras_name("Model"):  # it hands its arguments on to the functional model
        return ["inputs", "outputs"], True
    home = str(attribute(target, "__module__", "")).partition(".")[0]
    is_ours = is_library_object(target) if is_a(target, "type") else home in ("tensorflow", "keras", "tf_keras")
    return parameters(target) if is_ours else ([], True)


def _is_dropped(uses: Uses, call: Site, name: str, is_open: bool) -> bool:
    if name in _DROPPED_IF:
        value = uses.code.value(call.keywords[name], ...)
        is_default = value is _DROPPED_IF[name] or (name == "sample_weight_mode" and value == "temporal")
        return runs_keras3() and is_default
    is_refused = not is_open or uses.is_named(name) or (runs_keras3() and name not in _SWALLOWED)
    return name in _DROPPED and is_refused and not uses.code.definition(call.func)


def _propose_for_keyword(uses: Uses, call: Site, name: str, free: list[str]) -> Proposal | None:
    value = call.keywords[name]
    if name == "batch_input_shape" and "batch_shape" not in free:
        return _with_an_input(uses, call, name, value.text) if runs_keras3() else None
    if name == "batch_size" and (shape := call.argument("input_shape")) and runs_keras3():
        return _with_an_input(uses, call, name, f"({value.text}, *{shape.operand})")
    if name == "weights":
        return _with_initializers(uses, call, value, free) if runs_keras3() else None
    if name == "dtype" and call.callee == "to_categorical":
        return Proposal(
            call, "dtype=", "astype", [*call.remove_arguments(name), *call.wrap("", f".astype({value.text})")]
        )
    if name in _SAMPLE_COUNTS:
        return _in_batches(uses, call, name)
    tables = (KERAS2_KEYWORDS, TF1_KEYWORDS, KERAS1_KEYWORDS)
    new = next((table[name] for table in tables if table.get(name) in free), None)
    new = new or plainly_meant(name, free)
    if new is None:
        return None
    opposite = value.replace(f"1 - {value.text if value.name or not value.walk(ast.BinOp) else value.operand}")
    changes = [call.rename_keyword(name, new)]
    if name in KERAS1_KEYWORDS and call.callee in ("Convolution2D", "Conv2D") and len(call.positional) == 3:
        rows, columns = call.positional[1:]  # Keras 1's kernel; the last would now be the stride
        changes += [*rows.wrap("(", ""), *columns.wrap("", ")")]
    return Proposal(call, f"{name}=", f"{new}=", [*changes, opposite] if name == "keep_prob" else changes)


def _in_batches(uses: Uses, call: Site, name: str) -> Proposal | None:
    """Keras 1 counted samples where its successors count steps."""
    new, source = _SAMPLE_COUNTS[name]
    data, count = call.argument(source, 0 if source == "generator" else None), call.keywords[name]
    if data is None or not data.name or not uses.code.origin(data).callee.startswith("flow"):
        return None
    steps = [count.replace(f"{uses.code.spell('math.ceil')}({count.operand} / {data.text}.batch_size)")]
    return Proposal(call, f"{name}=", f"{new}=", [call.rename_keyword(name, new), *steps])


def _with_an_input(uses: Uses, layer: Site, keyword: str, shape: str) -> Proposal | None:
    """Keras 2 read the shape from the first layer, and ignored it on the others."""
    first, holder = f"{uses.code.spell('keras.Input')}(batch_shape={shape})", layer.parent
    without = layer.remove_arguments(keyword, "input_shape")
    while holder and holder.callee in ("Bidirectional", "TimeDistributed"):
        layer, holder = holder, holder.parent
    if holder and holder.callee == "add" and holder.receiver:
        model = holder.receiver.text
        is_first = not any(call.func.holder.text == model for call in uses.code.upstream(holder.receiver, "add"))
        changes = [holder.precede(f"{model}.add({first})")] if is_first else []
    elif holder and isinstance(holder.node, ast.List):
        changes = layer.wrap(f"{first}, ", "") if holder.items[0] == layer else []
    elif layer.called_in:
        changes = []
    else:
        return None
    return Proposal(layer, f"{keyword}=", first if changes else "", [*changes, *without])


def _with_initializers(uses: Uses, layer: Site, weights: Site, free: list[str]) -> Proposal | None:
    """Only `Embedding` still takes `weights=`."""
    roles = ["kernel_initializer", "bias_initializer"]
    if not set(roles) <= set(free) or "recurrent_initializer" in free:
        return None
    has_bias = uses.value(layer.argument("use_bias")) is not False
    arrays = [item.text for item in weights.items] or [f"{weights.operand}[{index}]" for index in range(1 + has_bias)]
    constant = uses.code.spell("keras.initializers.Constant")
    new = f"{constant}({arrays[0]})" + "".join(f", {roles[1]}={constant}({bias})" for bias in arrays[1:])
    return Proposal(
        layer, "weights=", f"{roles[0]}=", [layer.rename_keyword("weights", roles[0]), weights.replace(new)]
    )


def propose_for_identifiers(uses: Uses) -> Iterator[Proposal]:
    """Misspelt names of losses, metrics, optimizers, activations and initializers."""
    for site, family in identifiers(uses):
        name, known = uses.code.value(site), known_identifiers(family)
        is_named = f"identifier: {name}" in uses.scene.report.messages
        may_exist = name in public_names(keras_name(family)) or name.lower() in known
        meant = _SYNONYMS.get(name.lower()) or plainly_meant(name, known)
        if meant and name not in known and (is_named or not may_exist):
            change = uses.code.origin(site).replace(repr(meant))  # Keras checks a loss or a metric only in `fit`
            is_late = family in ("losses", "metrics") and (is_named or uses.error_says("not callable", name))
            yield Proposal(site, repr(name), repr(meant), [change], ran_earlier=is_late)


def identifiers(uses: Uses) -> Iterator[tuple[Site, str]]:
    """The strings that name something in Keras, each with the module that should have it."""
    for call in dict.fromkeys([*uses.each(ast.Call), *uses.code.calls("compile")]):
        positions = {"compile": {"optimizer": 0, "loss": 1}, "Activation": {"activation": 0}}.get(call.callee, {})
        for keyword, family in _IDENTIFIERS.items():
            given = call.argument(keyword, positions.get(keyword))
            if given and keyword in accepted(uses, call)[0]:
                origin = uses.code.origin(given)
                items = origin.items if isinstance(origin.node, ast.List) else [given]
                yield from ((item, family) for item in items if type(uses.code.value(item)) is str)


def known_identifiers(family: str) -> set[str]:
    names = public_names(keras_name(family)) + (public_names(keras_name("losses")) if family == "metrics" else [])
    names = [name for name in names if name not in ("get", "serialize", "deserialize")]
    if family == "optimizers":
        return {name.lower() for name in names}
    snake_case = {re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", "_", name).lower() for name in names}
    return snake_case | set(keras_name("utils.get_custom_objects")()) | set(_ALIASES.get(family, _SHORT_NAMES))
