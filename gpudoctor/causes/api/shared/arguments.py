"""Propose changes to keywords that a call does not take."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gpudoctor.causes.api.shared.uses import Proposal, Uses, one_minus
from gpudoctor.causes.shared.outdated import KERAS1_KEYWORDS, KERAS2_KEYWORDS, TF1_KEYWORDS
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_library_object, keras_name, parameters, plainly_meant, runs_keras3
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site

# Keras takes these through `**kwargs`, so no signature shows them.
_UNLISTED = ("input_shape", "input_dim", "inputs", "outputs", "name", "trainable", "dtype", "alpha", "decay")
_ONE_THREAD = "loads batches in one thread; a `PyDataset` takes `workers` itself"
# Keywords that can be left out, each with what that changes.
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


def propose_for_keywords(uses: Uses) -> Iterator[Proposal]:
    for call in uses.each(ast.Call):
        if any(call.keywords):
            yield from _propose_for_call(uses, call)


def _propose_for_call(uses: Uses, call: Site) -> Iterator[Proposal]:
    """Drop the keywords that are gone, and rename the others that it does not take."""
    listed, is_open = accepted(uses, call)
    taken = [*listed, *_UNLISTED] if is_open else listed
    unknown = [keyword for keyword in call.keywords if keyword and keyword not in taken] if listed else []
    dropped = _to_drop(uses, call, unknown, is_open)
    if "period" in dropped and uses.code.value(call.keywords["period"]) != 1 and not call.argument("save_freq"):
        yield _keeping_the_period(call, dropped)
    else:
        for keyword in dropped:
            yield Proposal(call, f"{keyword}=", "", call.remove_arguments(*dropped), _DROPPED.get(keyword, ""))
    free = [keyword for keyword in taken if call.argument(keyword) is None]
    for keyword in unknown:
        if keyword not in dropped and (proposal := _propose_for_keyword(uses, call, keyword, free)):
            yield proposal


def _to_drop(uses: Uses, call: Site, unknown: list[str], is_open: bool) -> list[str]:
    dropped = [keyword for keyword in unknown if _is_dropped(uses, call, keyword, is_open)]
    epsilon = call.argument("epsilon")
    if epsilon and epsilon.text == "None" and uses.is_of(call, "BaseOptimizer"):
        dropped.append("epsilon")  # it stood for the default
    if "batch_size" in unknown and call.callee == "TensorBoard":
        dropped.append("batch_size")
    return dropped


def _keeping_the_period(checkpoint: Site, dropped: list[str]) -> Proposal:
    """Replace `period=` with a helper that skips epochs.

    `save_freq` counts batches, whose number in an epoch is seldom known, and it sees no validation scores.
    """
    helper = Insert(_EVERY_NTH_EPOCH, first=True)
    around = checkpoint.wrap("every_nth_epoch(", f", {checkpoint.keywords['period'].text})")
    return Proposal(
        checkpoint, "period=", "every_nth_epoch(…)", [helper, *checkpoint.remove_arguments(*dropped), *around]
    )


def propose_for_options(uses: Uses) -> Iterator[Proposal]:
    """An old keyword among `**options`. The dict keeps its key, which other code may read."""
    for call in uses.each(ast.Call) if runs_keras3() else ():
        options = uses.options(call)
        taken = accepted(uses, call)[0] if options else []
        if taken:
            yield from _propose_for_old_options(call, [key for key in options if key not in taken], taken)


def _propose_for_old_options(call: Site, unknown: list[str], taken: list[str]) -> Iterator[Proposal]:
    renamed = {key: KERAS2_KEYWORDS[key] for key in unknown if KERAS2_KEYWORDS.get(key) in taken}
    dropped = [key for key in unknown if key in _DROPPED and key not in _SWALLOWED]
    new_key = f"{renamed}.get(key, key)" if renamed else "key"
    condition = f" if key not in {dropped}" if dropped else ""
    spread = call.keywords[None]
    change = spread.replace(f"{{{new_key}: value for key, value in {spread.operand}.items(){condition}}}")
    for old, new in renamed.items():
        yield Proposal(call, f"{old}=", f"{new}=", [change])
    for old in dropped:
        yield Proposal(call, f"{old}=", "", [change], _DROPPED[old])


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
    """`free` are the parameters that the call takes and is not given by keyword."""
    value = call.keywords[name]
    if name == "batch_input_shape" and "batch_shape" not in free:
        return _with_an_input(uses, call, name, value.text) if runs_keras3() else None
    if name == "batch_size" and (shape := call.argument("input_shape")) and runs_keras3():
        return _with_an_input(uses, call, name, f"({value.text}, *{shape.operand})")
    if name == "weights":
        return _with_initializers(uses, call, value, free) if runs_keras3() else None
    if name == "dtype" and call.callee == "to_categorical":
        changes = [*call.remove_arguments(name), *call.wrap("", f".astype({value.text})")]
        return Proposal(call, "dtype=", "astype", changes)
    if name in _SAMPLE_COUNTS:
        return _in_batches(uses, call, name)
    return _renamed(call, name, free)


def _renamed(call: Site, name: str, free: list[str]) -> Proposal | None:
    """Give an old or misspelt keyword the name of a free parameter."""
    tables = (KERAS2_KEYWORDS, TF1_KEYWORDS, KERAS1_KEYWORDS)
    new = next((table[name] for table in tables if table.get(name) in free), None) or plainly_meant(name, free)
    if new is None:
        return None
    changes = [call.rename_keyword(name, new)]
    if name in KERAS1_KEYWORDS and call.callee in ("Convolution2D", "Conv2D") and len(call.positional) == 3:
        rows, columns = call.positional[1:]  # Keras 1's kernel; the last would now be the stride
        changes += [*rows.wrap("(", ""), *columns.wrap("", ")")]
    if name == "keep_prob":
        value = call.keywords[name]
        changes.append(value.replace(one_minus(value)))
    return Proposal(call, f"{name}=", f"{new}=", changes)


def _in_batches(uses: Uses, call: Site, name: str) -> Proposal | None:
    """Keras 1 counted samples where its successors count steps."""
    new, source = _SAMPLE_COUNTS[name]
    data, count = call.argument(source, 0 if source == "generator" else None), call.keywords[name]
    if data is None or not data.name or not uses.code.origin(data).callee.startswith("flow"):
        return None
    steps = [count.replace(f"{uses.code.spell('math.ceil')}({count.operand} / {data.text}.batch_size)")]
    return Proposal(call, f"{name}=", f"{new}=", [call.rename_keyword(name, new), *steps])


def _with_an_input(uses: Uses, layer: Site, keyword: str, shape: str) -> Proposal | None:
    """Move a layer's batch shape to an `Input` before it. Keras 2 ignored it on all layers but the first."""
    first, holder = f"{uses.code.spell('keras.Input')}(batch_shape={shape})", layer.parent
    without = layer.remove_arguments(keyword, "input_shape")
    while holder and holder.callee in ("Bidirectional", "TimeDistributed"):
        layer, holder = holder, holder.parent
    if holder and holder.callee == "add" and holder.receiver:
        model = holder.receiver.text
        is_first = not any(add.func.holder.text == model for add in uses.code.upstream(holder.receiver, "add"))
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
