"""A model cannot be converted to LiteRT (TensorFlow Lite), or the converted one cannot be run."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.export.tflite.converter import KERAS_FILES, OPEN_LOOP, SELECT_OPS, examine_converter
from gpudoctor.causes.export.tflite.feeding import examine_feeding

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_ALLOW_SELECT_OPS = (
    "Set `converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]`. "
    "The app must then link the Flex delegate."
)
_FIX_THE_BATCH = "Convert a model whose input is `keras.Input(shape, batch_size=1)`, with every other size fixed too."
_REWRITE = "Write that step with ops that LiteRT has, or do it outside the model."
_CALIBRATE = "Set `converter.representative_dataset` to a function that yields `[batch]`, with float32 training inputs."
_LOAD_FIRST = "Use `tf.lite.TFLiteConverter.from_keras_model(keras.models.load_model(path))`."


def _examine(scene: Scene, match: Match) -> Finding | None:
    return examine_feeding(scene) or examine_converter(scene)


def _in_lite(match: Match) -> bool:
    return match.report.ran_through("/lite/", "ai_edge_litert", "tflite_runtime")


def _is_a_keras_file(match: Match) -> bool:
    return _in_lite(match) and any(f"{ending}/" in match["path"] for ending in KERAS_FILES)


CAUSE = Cause(
    id="export.tflite",
    summary="The model cannot be converted to LiteRT (TensorFlow Lite), or run as converted",
    explanation="LiteRT has fewer ops than TensorFlow, needs most shapes fixed, and takes only the declared dtype.",
    check="Read the last lines of the converter's message, which list the ops that it could not convert.",
    remedies=[f"For a recurrent layer: {_FIX_THE_BATCH}", f"For other ops: {_ALLOW_SELECT_OPS}", _CALIBRATE],
    signs=[
        Sign(
            OPEN_LOOP,
            PROOF,
            "LiteRT cannot convert a recurrent layer or loop while the batch size is open",
            advice=[_FIX_THE_BATCH, f"{_ALLOW_SELECT_OPS} Also set `_experimental_lower_tensor_list_ops = False`."],
        ),
        Sign(SELECT_OPS, PROOF, "The model uses ops that LiteRT does not have built in", advice=_ALLOW_SELECT_OPS),
        Sign(
            "Some ops in the model are custom ops",
            PROOF,
            "The model uses an op that neither LiteRT nor its Flex delegate has",
            advice=_REWRITE,
        ),
        Sign(
            "tf.{op} op is neither a custom op nor a flex op",
            STRONG,
            "LiteRT has no built-in op for `{op}`",
            advice=[_REWRITE, _ALLOW_SELECT_OPS],
        ),
        Sign("Some of the operators in the model are not supported by the standard TensorFlow Lite", PROOF),
        Sign(
            "Make sure you apply/link the Flex delegate before inference",
            PROOF,
            "The converted model needs the Flex delegate, which this interpreter lacks",
            advice=[f"Convert without `SELECT_TF_OPS`. For a recurrent layer: {_FIX_THE_BATCH}"],
        ),
        Sign(
            "Encountered unresolved custom op: {op}",
            PROOF,
            "This interpreter has no kernel for the custom op `{op}`",
            advice=_REWRITE,
        ),
        Sign(
            "find op for builtin opcode {op} version {version:int}",
            PROOF,
            "The interpreter is older than the converter: it lacks version {version} of `{op}`",
            advice="Use an interpreter that is at least as new as the TensorFlow that converted the model.",
        ),
        Sign(
            "{For full integer quantization, a representative_dataset must be|representative_dataset is required when}",
            PROOF,
            "Integer quantization needs sample inputs, and none are given",
            advice=_CALIBRATE,
        ),
        Sign(
            "inference_input_type and inference_output_type must be",
            PROOF,
            "The input or output type that is asked for does not suit the quantization",
            advice=f"For integer inputs, set `converter.optimizations = [tf.lite.Optimize.DEFAULT]`. {_CALIBRATE}",
        ),
        Sign(
            "in the representative_dataset function. Unsupported value",
            PROOF,
            "`representative_dataset` must yield a list with one batch for each input",
            advice=_CALIBRATE,
        ),
        Sign(
            "Cannot set tensor: Got {value|tensor} of type {given} but expected type {wanted} for input",
            PROOF,
            "LiteRT is given {given} for an input of type {wanted}",
            advice="Convert the input to the `dtype` in `interpreter.get_input_details()`, scaled if it is quantized.",
        ),
        Sign(
            "Cannot set tensor: Dimension mismatch",
            PROOF,
            "The input does not have the shape that the converted model takes",
            advice="Give the `shape` in `interpreter.get_input_details()`, which includes the batch axis.",
        ),
        Sign(
            "{Tensor is unallocated. Try calling allocate_tensors|Invoke called on model that is not ready}",
            PROOF,
            "The interpreter's tensors are not allocated",
            advice="Call `interpreter.allocate_tensors()` first.",
        ),
        Sign(
            "None is only supported in the 1st dimension",
            PROOF,
            "This converter needs every size but the batch's to be fixed",
            advice=_FIX_THE_BATCH,
        ),
        Sign(
            "SavedModel file does not exist at: {path}",
            PROOF,
            "`from_saved_model` is given a Keras file, which is no SavedModel",
            when=_is_a_keras_file,
            advice=_LOAD_FIRST,
        ),
        Sign(
            "{str|PosixPath|WindowsPath} object has no attribute call",
            PROOF,
            "`from_keras_model` is given a path, but it needs the model",
            when=_in_lite,
            advice=_LOAD_FIRST,
        ),
        Sign(
            "TFLiteConverterV2 has no attribute from_keras_model_file",
            PROOF,
            "The converter no longer opens a Keras file itself",
            advice=_LOAD_FIRST,
        ),
        Sign(
            "{The model is not a valid Flatbuffer buffer|Model provided has model identifier}",
            PROOF,
            "The interpreter is given a file that is no `.tflite` model",
            advice="Write the bytes that `converter.convert()` returns to a file opened with `'wb'`, and load that.",
        ),
        Sign(
            "ReadVariableOp…error: missing attribute value",
            STRONG,
            "This converter cannot read a Keras 3 model's weights",
            advice="Call `model.export(folder)`, and convert with `TFLiteConverter.from_saved_model(folder)`.",
        ),
        Sign("ConverterError:", LIKELY, "The LiteRT converter refused the model"),
    ],
    examine=_examine,
)
