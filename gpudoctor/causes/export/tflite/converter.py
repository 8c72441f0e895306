"""Set the converter up so that it takes the model."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.probes.layers import input_shape
from gpudoctor.source.site import site_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

OPEN_LOOP = "{Lowering tensor list ops is failed|op requires element_shape to be static during TF Lite}"
SELECT_OPS = "Some ops are not supported by the native TFLite runtime"
KERAS_FILES = (".keras", ".h5", ".hdf5")


def examine_converter(scene: Scene) -> Finding | None:
    code, report = scene.code, scene.report
    if finding := _given_a_file(code):
        return finding
    has_loop = report.has(OPEN_LOOP)
    if report.has("Some ops in the model are custom ops") or not (has_loop or report.has(SELECT_OPS)):
        return None
    return Finding(fixes=[_fix_the_batch(code) if has_loop else None, _allow_select_ops(code, has_loop)])


def settings(code: Code, name: str) -> list[Site]:
    """The values that the failed cell, and the code that it depends on, assign to this attribute."""
    statements = code.history.leading_to(code.unfinished)
    values = (part for statement in statements if name in statement.text for part in site_of(statement).walk(ast.expr))
    return [value for value in values if value.target and value.target.attr == name]


def _given_a_file(code: Code) -> Finding | None:
    latest = next(reversed(code.calls("from_keras_model", "from_saved_model")), None)
    call = code.failing_call("from_keras_model_file") or latest
    if call is None or len(call.positional) != 1 or call.keywords:
        return None
    argument = call.positional[0]
    path = code.value(argument)
    if type(path) is not str or not path.endswith(KERAS_FILES):
        return None
    load = argument.wrap(f"{code.spell('keras.models.load_model')}(", ", compile=False)")
    fix = code.fix("Load the model, and convert that", call.rename_callee("from_keras_model"), load, grade="exact")
    return Finding(f"`{call.callee}` cannot open the Keras file `{path}`", fixes=[fix], set_in=call.location)


def _fix_the_batch(code: Code) -> Fix | None:
    """The same layers and weights behind an input of one sample. It needs no Flex delegate."""
    calls = code.calls_for_cell("from_keras_model")
    models = [call.argument("model", 0) for call in calls]
    shapes = [input_shape(code.value(model)) for model in models]
    if not calls or not all(shape and all(shape) for shape in shapes) or code.calls_for_cell("resize_tensor_input"):
        return None
    name, changes = code.new_name("one_sample"), []
    for model in filter(None, models):
        arguments = f"{model.operand}.inputs[0].shape[1:], batch_size=1, dtype={model.operand}.inputs[0].dtype"
        changes.append(model.precede(f"{name} = {code.spell('keras.Input')}({arguments})"))
        changes.append(model.replace(f"{code.spell('keras.Model')}({name}, {model.operand}({name}))"))
    return code.fix(
        "Convert the model for a batch of one", changes, consequences=["the converted model takes one sample at a time"]
    )


def _allow_select_ops(code: Code, has_loop: bool) -> Fix | None:
    op_sets = f"{code.spell('tensorflow')}.lite.OpsSet"
    chosen = settings(code, "supported_ops")
    builtins = f"*{chosen[-1].operand}" if chosen else f"{op_sets}.TFLITE_BUILTINS"
    changes = []
    for call in [*filter(None, [code.failing_call("convert")]), *code.calls_ahead("convert")]:
        converter = call.receiver
        if converter is None or call.arguments:  # Pillow's `convert` has one
            continue
        name = converter.name or code.new_name("converter")
        lines = [] if converter.name else [f"{name} = {converter.text}"]
        lines.append(f"{name}.target_spec.supported_ops = [{builtins}, {op_sets}.SELECT_TF_OPS]")
        lines += [f"{name}._experimental_lower_tensor_list_ops = False"] * has_loop
        changes.append(call.precede("\n".join(lines)))
        changes += [] if converter.name else [converter.replace(name)]
    needs_flex = "the converted model runs only where the Flex delegate is linked"
    return code.fix("Allow TensorFlow's own ops", dict.fromkeys(changes), consequences=[needs_flex])
