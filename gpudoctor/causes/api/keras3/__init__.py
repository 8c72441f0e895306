"""Keras 2 code or files under Keras 3."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.api.keras3 import advice
from gpudoctor.causes.api.keras3.keras2_switch import switch_to_keras2
from gpudoctor.causes.api.keras3.refused_layers import REBUILDING, find_refused_layer, is_built_in, says_refused
from gpudoctor.causes.api.shared import foreign_ops
from gpudoctor.causes.api.shared.complaint import Complaint, complaint_signs, is_complaint
from gpudoctor.causes.api.shared.inner_outputs import NONE_GIVEN, lacks_a_gradient, lacks_a_tensor
from gpudoctor.causes.api.shared.metric_names import TOO_FEW_NAMES, blamed_metric_names
from gpudoctor.causes.api.shared.modernise import modernise, uses_of, with_keras_ops
from gpudoctor.causes.api.shared.old_settings import refused_settings
from gpudoctor.causes.api.shared.uses import LAMBDA_SHAPE, Uses
from gpudoctor.causes.cause import HUNCH, LIKELY, PROOF, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.outdated import KERAS2_KEYWORDS, KERAS2_MEMBERS, USE_KERAS2
from gpudoctor.probes.library import runs_keras3

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TOO_NEW = "The file was saved by a newer Keras than the one that is loading it"
_NEWER_SETTING = "Unrecognized keyword arguments…{batch_shape|quantization_config|optional|input_axes|rms_scaling}"
_MIXED = "An object from Keras 2 (`tf_keras`) and one from Keras 3 are used together"
_NOT_TENSORFLOWS = "{__array__() was called on traced array|Cant call numpy() on Tensor that requires grad}"
_BUILT_IN = "{function=mse|mae|mape|msle|kld|bce|MSE|MAE}"


def _says(complaint: Complaint) -> str:
    if complaint.kind == "module":
        return f"`{complaint.dotted}` is from Keras 2, and Keras 3 has moved or removed it"
    table, mark = (KERAS2_KEYWORDS, "=") if complaint.kind == "keyword" else (KERAS2_MEMBERS, "")
    new = table[complaint.name]
    return f"`{complaint.name}{mark}` is from an older Keras: " + (f"it is now `{new}{mark}`" if new else "it is gone")


def _is_whole_word(match: Match) -> bool:
    return not match.report.messages[match.start + len(match.text) :][:1].isalnum()


def _ran_set_value(match: Match) -> bool:
    return "set_value(" in match.report.text


def _is_called_twice_on_loading(match: Match) -> bool:
    """Code that gives a layer two tensors by mistake shows its own line, and the shapes seldom agree."""
    report = match.report
    is_loading = report.ran_through("load_model", "from_config", "serialization") or not report.user_frames
    return is_loading and match["first"] == match["second"]


def _ran_a_tensorflow_op(match: Match) -> bool:
    """Keras filters TensorFlow's frames out of the traceback."""
    sources = [frame.source for frame in match.report.user_frames[-1:]]
    return any(re.search(r"\b(?:tf|K)\.(?!keras\b)[\w.]+\(", line) and "np." not in line for line in sources)


def _imports_internals(match: Match) -> bool:
    return any(frame.is_users for frame in match.report.frames[-1:])


def _has_an_old_setting(match: Match) -> bool:
    return is_built_in(match) and bool(refused_settings(match.report)) and not match.report.has(_NEWER_SETTING)


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    if _is_a_plain_look_up(match):
        uses = Uses(scene)
        return modernise(uses, "Use the metrics' own names") if blamed_metric_names(uses) else None
    if finding := with_keras_ops(scene):
        return finding
    if scene.report.has("decay is deprecated"):  # the last versions of Keras 2 refuse it
        return modernise(uses_of(scene, match), "Decay the rate with a schedule")
    if not runs_keras3():
        return RULED_OUT if is_complaint(match) else None
    if _needs_keras2(scene):
        return Finding(fixes=[switch_to_keras2(scene)])
    if scene.report.has(REBUILDING):  # the source is not at fault, and the text has said what it can
        return find_refused_layer(scene)
    if "function" in match:
        uses = Uses(scene, Complaint("member", "", match["function"]))
        headline = f"Keras 3 cannot read `{match['function']}` back from an H5 file unless it is given that name"
        return modernise(uses, "Name the loss for `load_model`", headline)
    uses = uses_of(scene, match)
    if _is_an_idle_hunch(uses, match):
        return None
    finding = modernise(uses, "Use Keras 3's form", _headline(uses, match))
    if finding is None and "path" in match and not os.path.exists(match["path"]):
        return Finding(evidence=[f"Nothing exists at `{match['path']}` itself."], settles=False)
    return finding


def _is_a_plain_look_up(match: Match) -> bool:
    """Whether a dict, a list or a table has raised the error, outside Keras."""
    sightings = filter(None, map(match.report.find, TOO_FEW_NAMES))
    return _is_outside_keras(match) and any(sighting.text == match.text for sighting in sightings)


def _is_outside_keras(match: Match) -> bool:
    return not match.report.from_tensorflow


def _needs_keras2(scene: Scene) -> bool:
    """Whether the error has a strong sign for which the only advice is to go back to Keras 2."""
    signs = [sign for sign in CAUSE.signs if sign.weight >= STRONG and sign.advice == USE_KERAS2]
    return any(scene.report.has(sign.template) for sign in signs)


def _is_an_idle_hunch(uses: Uses, match: Match) -> bool:
    """A None is Keras 3's doing only as a gradient, and a bare NotImplementedError only from `add_loss` or its like."""
    if "None" in match.text and uses.error_says(NONE_GIVEN):
        return not (uses.complaint or lacks_a_gradient(uses))
    return match.text == "NotImplementedError" and not uses.code.failing_call("add_loss", "add_metric")


def _headline(uses: Uses, match: Match) -> str:
    """A template for `modernise`. Empty where the sign's own headline says more."""
    if lacks_a_tensor(uses.scene.report) or lacks_a_gradient(uses):
        return "`{old}` joins tensors of two graphs: a layer's `output` is from its first call only"
    if "KerasTensor cannot" in match.text:
        return "`{old}` is applied to a symbolic Keras tensor, which Keras 3 gives only to layers and `keras.ops`"
    is_refused_by_name = "path" not in match and match.text.endswith("Keras 3")
    if uses.complaint or uses.error_says(LAMBDA_SHAPE) or is_refused_by_name:
        return "`{old}` is from Keras 2: it is now `{new}`"
    return ""


CAUSE = Cause(
    id="api.keras3",
    summary="This code or file was written for Keras 2, but Keras 3 is running it",
    explanation="Since TensorFlow 2.16, `tf.keras` is Keras 3, which dropped old names, arguments and file formats.",
    check="Print `keras.__version__`.",
    remedies=[
        "Use the Keras 3 form: `fit`, `learning_rate=`, `keras.ops`, and `.keras` or `.weights.h5` files.",
        "Or keep Keras 2: `%pip install tf_keras`, restart, and set `TF_USE_LEGACY_KERAS=1` before any import.",
    ],
    signs=[
        *complaint_signs("keras2", STRONG, _says, advice.for_complaint),
        Sign(
            "A KerasTensor cannot be used as input",
            PROOF,
            "A `tf.*` function is applied to a symbolic Keras tensor, which only Keras 2 allowed",
            advice=advice.IN_A_LAYER,
        ),
        Sign(
            "Data of type <class keras.src.backend.common.keras_tensor.KerasTensor> is not allowed",
            STRONG,
            "A Keras 2 layer from `transformers` is given a Keras 3 tensor",
            advice=USE_KERAS2,
        ),
        Sign(
            "File format not supported: filepath={path:text}. Keras 3",
            STRONG,
            "Keras 3 cannot load `{path}`: it reads `.keras` and `.h5` files, not SavedModels or checkpoints",
            advice=advice.SAVED_MODEL,
        ),
        Sign(
            "Keras 3 only supports V3", STRONG, "Keras 3 reads `.keras` and `.h5` files only", advice=advice.SAVED_MODEL
        ),
        Sign(
            "legacy SavedModel format is not supported",
            STRONG,
            "Keras 3 cannot load a SavedModel as a model",
            advice=advice.SAVED_MODEL,
        ),
        Sign(
            "must end in {suffix=.weights.h5|.keras}",
            STRONG,
            "Keras 3 needs this file's name to end in `{suffix}`",
            advice="End the file's name in `{suffix}`, where it is saved and where it is loaded.",
        ),
        Sign(
            "Invalid filepath extension for saving",
            STRONG,
            "Keras 3 saves a model only to a `.keras` or `.h5` file",
            advice="End the name in `.keras`. For a SavedModel folder, call `model.export(path)`.",
        ),
        Sign(
            "{deprecated in|not supported in|not available with|no longer supported in} Keras 3",
            STRONG,
            advice=advice.for_refusal,
        ),
        Sign(
            "version of Keras is Keras 3, but this is not yet supported",
            PROOF,
            "`transformers` needs Keras 2",
            advice=USE_KERAS2,
        ),
        Sign(
            f"Could not locate function {_BUILT_IN}.",
            PROOF,
            "Keras 3 cannot read `{function}` back from an H5 file: load it with `compile=False`, and register nothing",
            advice=advice.WITHOUT_COMPILING,
        ),
        Sign(
            f"Could not deserialize keras.metrics.{_BUILT_IN} because",
            PROOF,
            "Keras 3 cannot read `{function}` back from an H5 file: load it with `compile=False`",
            advice=advice.WITHOUT_COMPILING,
        ),
        Sign(
            "Unknown layer: {layer=TFOpLambda|SlicingOpLambda}",
            PROOF,
            "The file holds Keras 2's `{layer}` layers",
            advice=USE_KERAS2,
        ),
        Sign("Could not locate class {layer=Functional|Sequential|TFOpLambda}.", PROOF, advice=USE_KERAS2),
        Sign(
            "its parent module {keras.src.engine|keras.engine|tf_keras.src}",
            PROOF,
            "The file was saved by Keras 2",
            advice=USE_KERAS2,
        ),
        Sign(
            "can be added to a Sequential model. Received: <{tensorflow_hub|tf_keras|transformers}",
            PROOF,
            "A Keras 2 layer, such as `hub.KerasLayer`, cannot go into a Keras 3 model",
            advice=USE_KERAS2,
        ),
        Sign(
            "Could not interpret optimizer identifier: <keras.src.optimizers.{kind} object", LIKELY, advice=USE_KERAS2
        ),
        Sign(
            "Invalid value for argument reduction. … reduction=auto",
            STRONG,
            "Keras 3 has no `reduction='auto'`",
            advice=(
                'Pass `reduction="sum_over_batch_size"`, or leave it out. If a saved file holds it, load with '
                "`compile=False`."
            ),
        ),
        Sign(
            "passed as a keyword argument: …(of type <class {int|bool|float|str|NoneType}>",
            STRONG,
            "Keras 3 takes only tensors as a layer's positional arguments",
            advice="Pass everything but tensors by keyword, as in `layer(x, training=training)`.",
        ),
        Sign(
            "missing a required argument: {argument=training|mask}",
            STRONG,
            "Keras 3 passes `{argument}` to `call` only if it has a value for it, so it needs a default",
            advice="Write `{argument}=None` in the layer's `call`.",
        ),
        Sign(
            "{Invalid metrics. metrics should contain|when providing the metrics argument as a list}",
            STRONG,
            "Keras 3 needs `metrics` to have an entry for each output",
            advice='Give each output its own list, as in `metrics=[["accuracy"], ["mae"]]`, or use a dict by name.',
        ),
        Sign(
            "property model of {callback} object has no setter",
            STRONG,
            "In Keras 3, a callback's `model` cannot be assigned",
            advice="Remove the assignment, as `fit` sets it, or call `self.set_model(model)`.",
        ),
        Sign("can't set attribute", HUNCH),  # the same before Python 3.11
        Sign("Cannot convert {weight:text} to a shape", HUNCH),  # a weight's name, in the place of its shape
        Sign(
            "Passed in object <Variable path=…not tf.Tensor or tf.Variable",
            STRONG,
            "A Keras 3 variable is no `tf.Variable`, so a tape cannot watch it",
            advice="Watch `variable.value`. A tape watches the trainable variables by itself.",
        ),
        Sign("KeyError", HUNCH, when=lambda match: lacks_a_tensor(match.report)),
        Sign(
            _NOT_TENSORFLOWS,
            PROOF,
            "A TensorFlow op is given a tensor of JAX or PyTorch, on which Keras runs here",
            _ran_a_tensorflow_op,
            generic=True,
            advice=foreign_ops.ADVICE,
        ),
        *(Sign(wording, HUNCH, when=_is_outside_keras) for wording in TOO_FEW_NAMES),
        Sign(LAMBDA_SHAPE, HUNCH),
        Sign("NotImplementedError", HUNCH),  # a functional model's `add_loss`
        Sign(NONE_GIVEN, HUNCH),  # a gradient between two graphs
        Sign("but the layer was expecting 0 weights", HUNCH),
        Sign(
            "Layer add_metric() method is deprecated",
            STRONG,
            "Keras 3 has no `add_metric`",
            advice=(
                "Make a `keras.metrics.Mean` in `__init__`, and call its `update_state(value)` in place of "
                "`add_metric`."
            ),
        ),
        Sign(
            "Received: add_weight(",
            STRONG,
            "In Keras 3, `add_weight` takes `name` only by keyword",
            advice=advice.BY_KEYWORD,
        ),
        Sign(
            "str object has no attribute name",
            STRONG,
            "Keras 3 sets a variable with `assign`",
            _ran_set_value,
            advice="Write `optimizer.learning_rate.assign(value)` in place of `set_value`.",
        ),
        Sign(
            "tuple object has no attribute as_list",
            LIKELY,
            "In Keras 3 a shape is a tuple, which has no `as_list`",
            advice="Write `list(x.shape)` in place of `x.shape.as_list()`.",
        ),
        Sign(_NEWER_SETTING, PROOF, _TOO_NEW, advice=advice.NEWER_KERAS, gives_way=True),
        Sign(REBUILDING, PROOF, says_refused, _has_an_old_setting, advice=advice.for_old_file, gives_way=True),
        Sign(REBUILDING, STRONG, says_refused, is_built_in, advice=advice.for_old_file, gives_way=True),
        Sign(REBUILDING, HUNCH),
        Sign("its parent module keras.src.{models|layers|ops}", PROOF, _TOO_NEW, advice=advice.NEWER_KERAS),
        Sign(
            "Unknown {layer|dtype policy}: {Functional|DTypePolicy}",
            PROOF,
            _TOO_NEW,
            _is_whole_word,
            advice=advice.NEWER_KERAS,
        ),
        Sign(
            "add_loss() can only be called from inside build() or call()",
            STRONG,
            advice="Call `self.add_loss(…)` in the `call` of a layer, and put that layer in the model.",
        ),
        Sign(
            "add_weight() got multiple values for argument shape",
            STRONG,
            "In Keras 3, `add_weight` takes `shape` first",
            advice=advice.BY_KEYWORD,
        ),
        Sign(
            "Cannot convert {size:int} to a shape",
            STRONG,
            "Keras 3 needs a shape to be a tuple: `({size},)`",
            advice="Write the shape as a tuple: `({size},)`.",
        ),
        Sign(
            "Expected {metrics|weighted_metrics} argument to be a list, tuple, or dict",
            STRONG,
            "Keras 3 needs `metrics` to be a list, even of one",
            advice='Put the metric in a list, as in `metrics=["accuracy"]`.',
        ),
        Sign(
            "{layer} has never been called and thus has no defined {end=input|output}",
            LIKELY,
            "Keras 3 has no `.{end}` for `{layer}`",
            advice=(
                "Start the model with `keras.Input(shape)`, and use `model.inputs` and `model.outputs`, or a layer's "
                "`.{end}`."
            ),
        ),
        Sign(
            "{Received|Found|identifier|got}{:|} <{class |}tf_keras.src",
            STRONG,
            _MIXED,
            advice=USE_KERAS2,
            gives_way=True,
        ),
        Sign("{KerasTensor> is not allowed only|KerasTensor is not allowed only}", STRONG, _MIXED, advice=USE_KERAS2),
        Sign("to_{annotate|prune|quantize} can only {either |}be a", LIKELY, _MIXED, advice=USE_KERAS2),
        Sign(
            "No module named keras.src.{part=engine|saving.legacy}",
            LIKELY,
            "`keras.src.{part}` was part of Keras 2, and Keras 3 has no such module",
            when=_imports_internals,
            advice=USE_KERAS2,
        ),
        Sign(
            "{File format not supported: filepath=|use keras.layers.TFSMLayer}",
            STRONG,
            advice=advice.SAVED_MODEL,
            gives_way=True,
        ),
        Sign(
            "The save_format argument is deprecated",
            STRONG,
            "Keras 3 takes the format from the file's extension",
            advice=advice.FORMAT_BY_NAME,
        ),
        Sign(
            "is deprecated in the new Keras optimizer",
            STRONG,
            "This argument belongs to Keras 2's older optimizers",
            advice=advice.for_refusal,
        ),
        Sign(
            "restore a checkpoint from a legacy Keras optimizer",
            STRONG,
            "The checkpoint holds an older optimizer",
            advice=USE_KERAS2,
        ),
        Sign(
            "by_name only supports loading legacy",
            STRONG,
            "Keras 3 loads by name only from a legacy `.h5` file",
            advice="Remove `by_name=True`, and pass `skip_mismatch=True` if some layers differ.",
        ),
        Sign(
            "Argument {argument} is no longer supported",
            LIKELY,
            "Keras 3 has no `{argument}`",
            generic=True,
            advice="Remove `{argument}` from the call.",
        ),
        Sign(
            "Method {model.|}to_yaml() has been removed",
            LIKELY,
            "Keras no longer writes YAML: use `to_json`",
            advice="Use `model.to_json()` and `keras.models.model_from_json`.",
        ),
        Sign(
            "Could not locate class {LocallyConnected|ThresholdedReLU|SlicingOpLambda|RandomHeight|RandomWidth}",
            PROOF,
            advice=USE_KERAS2,
        ),
        Sign(
            "Unknown layer: {TensorFlowOpLayer|TrueDivide|GetItem|NotEqual}",
            PROOF,
            "The file is from another Keras",
            advice=(
                "Build the same model in code, and call `load_weights` on the file. From then on, save it as `.keras`."
            ),
            gives_way=True,
        ),
        Sign(
            "expects 1 input(s), but it received 2 input tensors. Inputs received: "
            "[<KerasTensor shape={first:shape}…<KerasTensor shape={second:shape}",
            PROOF,
            "Keras 3 cannot rebuild this saved `Sequential`, which has another model inside it",
            _is_called_twice_on_loading,
            advice=(
                "Build the same model in code, and call `load_weights` on the file.",
                "From then on, start the model with `keras.Input(shape)`, or use the functional API.",
            ),
        ),
        Sign("(type KerasLayer)…A KerasTensor is symbolic", PROOF, _MIXED, advice=USE_KERAS2),
        Sign(
            "{Variable object has no attribute _distribute_strategy|Sequential object has no attribute output_names}",
            PROOF,
            "A library that was written for Keras 2 is given a Keras 3 model",
            advice=USE_KERAS2,
            gives_way=True,
        ),
        Sign(
            "cannot import name {_obtain_input_shape|_Conv|_Merge} from keras",
            STRONG,
            "A newer Keras has moved this name",
        ),
    ],
    examine=_examine,
)
