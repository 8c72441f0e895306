"""A wrong argument, attribute or history key on a TensorFlow or Keras object."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.api.misuse.missing_names import missing_history_key, nearest_identifier
from gpudoctor.causes.api.misuse.never_compiled import never_compiled
from gpudoctor.causes.api.misuse.refusals import NOT_BUILT, REFUSALS, raised_in_tensorflow
from gpudoctor.causes.api.misuse.validation_split import split_of_a_pipeline
from gpudoctor.causes.api.shared.complaint import Complaint, complaint_signs, is_our_callee
from gpudoctor.causes.api.shared.counts import NOT_AN_INTEGER, REFUSED_FLOATS
from gpudoctor.causes.api.shared.layer_calls import MERGES
from gpudoctor.causes.api.shared.modernise import modernise, uses_of, with_keras_ops
from gpudoctor.causes.api.shared.reused_optimizers import BUILT_FOR_OTHERS
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, RULED_OUT, STRONG, Cause, Finding, Match, RuledOut, Sign
from gpudoctor.causes.shared.flows import FLOW_SIGNS, examine_flows, is_refused_by_a_flow
from gpudoctor.probes.library import runs_keras3

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_KINDS = "{kind=optimizer|loss|metric|activation|initializer|regularizer}"
_NO_SUCH_NAME = "Keras has no {kind} called `{value}`"
_WEIGHTS = "`class_weight` must be a dict from class index to weight"
_OLD_OPTIMIZER = "The optimizer was built for other variables: each model needs its own"
_USUAL_KEYS = r"val_(?:\w*acc\w*|loss|auc\w*|mae|mse|mean_\w+|precision\w*|recall\w*)|acc|mean_\w+_error"
_ON_A_TENSOR = {
    "reshape": "Write `tf.reshape(x, shape)`.",
    "astype": "Write `tf.cast(x, dtype)`.",
    "flatten": "Write `tf.reshape(x, [-1])`.",
    "T": "Write `tf.transpose(x)`.",
    **{name: f"Write `tf.reduce_{name}(x)`." for name in ("mean", "sum", "max", "min")},
    **{name: f"Write `x.numpy().{name}()`." for name in ("tolist", "item", "copy")},
}
_ON_A_DATASET = {
    **{
        name: f"Read `{name}` from the data set as it is loaded, before `map`, `cache` or `prefetch`."
        for name in ("class_names", "file_paths")
    },
    "shape": "Read the shapes from `dataset.element_spec`.",
}
_NEW_OPTIMIZER = (
    "Make a new optimizer for each model, and after unfreezing layers, as in "
    "`model.compile(keras.optimizers.Adam(), …)`."
)
_AS_A_DICT = "Pass `class_weight=dict(enumerate(weights))`, with a weight for each class from 0 on."


def _says(complaint: Complaint) -> str:
    owner = f"`{complaint.owner.rpartition('.')[2] if complaint.kind == 'member' else complaint.owner}`"
    if complaint.kind == "keyword":
        return f"{owner if complaint.owner else 'This call'} takes no argument `{complaint.name}`"
    return f"{owner} has no `{complaint.name}`"


def _advises(complaint: Complaint) -> str:
    if complaint.kind == "member" and "Tensor" in complaint.owner:
        return _ON_A_TENSOR.get(complaint.name, "")
    if complaint.kind == "member" and "Dataset" in complaint.owner:
        return _ON_A_DATASET.get(complaint.name, "")
    if complaint.owner in ("_UserObject", "AutoTrackable"):
        return 'A loaded SavedModel is no Keras model: call `loaded.signatures["serving_default"](x)`.'
    if complaint.owner == "History":
        return "Call it on the model: `fit` returns a `History`, whose numbers are in `.history`."
    return ""


def _no_such_name(match: Match) -> str:
    if match["value"].startswith("<"):
        return f"The {match['kind']} is a class, or comes from another Keras than the model, such as `tf_keras`"
    return _NO_SUCH_NAME.format_map(match.fields)


def _for_an_identifier(match: Match) -> str:
    if match["value"].startswith("<class"):
        return f"Pass an instance of the {match['kind']}, with brackets after its class."
    if match["value"].startswith("<"):
        return "Import the model and its optimizer, losses and metrics from the same Keras."
    return ""


def _for_a_key(match: Match) -> str:
    key = match["key"]
    if key in ("acc", "val_acc"):
        return f'Write `"{key}uracy"`: the keys are the names given to `compile`.'
    if key == "val_loss":
        return "Pass `validation_data` or `validation_split` to `fit`."
    return "Use a key from `history.history.keys()`: the metrics given to `compile`, with `val_` for validation data."


def _is_a_history_key(match: Match) -> bool:
    report = match.report
    if any(frame.source for frame in report.frames):
        return any(re.search(r"\.history\[|\blogs\[", frame.source) for frame in report.user_frames[-1:])
    return bool(re.fullmatch(_USUAL_KEYS, match["key"]))


def _is_a_pipeline(match: Match) -> bool:
    return bool(re.search(r"(?:Batch|Prefetch|Map|Slice|Take|Shuffle|Repeat|Cache|Zip)Dataset", match.report.text))


def _has_class_weights(match: Match) -> bool:
    return match.report.from_tensorflow and "class_weight" in match.report.text


def _raised_by_tensorflow(match: Match) -> bool:
    return match.report.from_tensorflow or is_our_callee(match)


def _is_about_merging(match: Match) -> bool:
    """Python refuses such a call before Keras has a frame in the traceback."""
    return match["callee"].partition(".")[0].lstrip("_").capitalize() in ("Merge", *MERGES)


def _calls_a_module(match: Match) -> bool:
    called = r"\b(?:tf|keras)\.(?:\w+\.)*(?:layers|optimizers|losses|metrics|models|random|resnet\d*|vgg\d+|adam)\("
    return any(re.search(called, frame.source) for frame in match.report.frames[-1:])


def _examine(scene: Scene, match: Match) -> Finding | RuledOut | None:
    if is_refused_by_a_flow(match):
        return examine_flows(scene)
    if (match.text == NOT_BUILT and scene.hidden_errors) or with_keras_ops(scene):
        return RULED_OUT
    uses = uses_of(scene, match)
    if "compile" in match.text and (finding := never_compiled(scene)):
        return finding if _has_a_sure_fix(finding) else _compiled_from_its_file(uses, finding)
    era = uses.complaint.era if uses.complaint else "slip"
    if era == "tf1" or (era == "keras2" and runs_keras3()):
        return None
    if "key" in match:
        return missing_history_key(uses, match["key"])
    if "validation_split" in match.text and (finding := split_of_a_pipeline(scene)):
        return finding
    if uses.error_says(*BUILT_FOR_OTHERS):
        headline = "`{old}` was built for other variables than it is now given"
        return modernise(uses, "Train with a fresh optimizer", headline)
    return _corrected(uses, match)


def _has_a_sure_fix(finding: Finding) -> bool:
    return any(fix and fix.grade != "guess" for fix in finding.fixes)


def _compiled_from_its_file(uses: Uses, finding: Finding) -> Finding:
    """A file that was loaded with `compile=False` may hold the settings that the notebook does not show."""
    loaded = modernise(uses, "Load it with its settings and run again")
    return replace(finding, fixes=loaded.fixes, remedies=[]) if loaded and _has_a_sure_fix(loaded) else finding


def _corrected(uses: Uses, match: Match) -> Finding | None:
    is_about_a_name = uses.complaint or "value" in match or re.search("not callable|NoneType", match.text)
    headline = "`{old}` does not exist here: it is `{new}`" if is_about_a_name else ""
    if finding := modernise(uses, "Correct it and run again", headline):
        return finding
    return nearest_identifier(uses, match["value"]) if "value" in match else None


CAUSE = Cause(
    id="api.misuse",
    summary="A TensorFlow or Keras object is given a wrong argument, or asked for a name that it does not have",
    explanation="Nothing is wrong with the data or the device: the call does not match this version's API.",
    check="Compare the call with `help(…)` or `dir(…)` of the object, or with `history.history.keys()`.",
    remedies=[
        "Check the name's spelling and case against `help(…)` for the installed version.",
        "History keys are the metrics' names in `compile`. The `val_` ones exist only with validation data.",
        "A tensor is not an array: use `tf.reshape` and `tf.cast`, or take `.numpy()` first.",
    ],
    signs=[
        *complaint_signs("slip", LIKELY, _says, _advises),
        Sign(
            "KeyError: {key}", LIKELY, "The training history has no key `{key}`", _is_a_history_key, advice=_for_a_key
        ),
        Sign("KeyError: {key}", HUNCH),
        Sign(
            "History object is not subscriptable",
            STRONG,
            "The numbers are in `history.history`, not in `history`",
            advice='Write `history.history["loss"]`.',
        ),
        Sign(
            "{kind}Dataset object is not subscriptable",
            LIKELY,
            "A dataset has no index: use `take`",
            _is_a_pipeline,
            advice="Use `next(iter(dataset))` for the first batch, or `dataset.skip(i).take(1)`.",
        ),
        Sign(
            "numpy.{kind} object has no attribute numpy",
            LIKELY,
            "This is already NumPy, so it needs no `.numpy()`",
            generic=True,
            advice="Remove `.numpy()`.",
        ),
        Sign(
            f"Could not interpret {_KINDS} {{function |}}identifier: {{value}}",
            LIKELY,
            _no_such_name,
            advice=_for_an_identifier,
        ),
        Sign(f"Unknown {_KINDS}{{ function|}}{{:|}} {{value}}", LIKELY, _NO_SUCH_NAME, generic=True),
        Sign(
            NOT_AN_INTEGER,
            LIKELY,
            "A count, such as `steps` or `epochs`, is a float",
            raised_in_tensorflow,
            advice="Pass an `int`: `np.ceil` and `/` give floats, while `math.ceil` and `//` do not.",
            gives_way=True,
        ),
        *(Sign(wording, HUNCH, generic=True) for wording in REFUSED_FLOATS),
        Sign("{A KerasTensor is symbolic|is not defined on an unknown TensorShape}", HUNCH),  # `BatchNormalization(x)`
        Sign("{callee}() {takes|missing|got multiple}", HUNCH, when=_is_about_merging),
        Sign("str object is not callable", HUNCH),
        Sign("not supported between instances of NoneType", HUNCH),
        Sign(
            "No such layer: {value}",
            STRONG,
            "The model has no layer called `{value}`",
            advice=(
                "Use a name from `[layer.name for layer in model.layers]`. A nested model's layers need `get_layer` "
                "on that model."
            ),
        ),
        Sign(
            "{callee}() missing {number:int} required",
            LIKELY,
            "`{callee}` needs more arguments",
            _raised_by_tensorflow,
        ),
        Sign(
            "{callee}() got multiple values for {keyword |}argument {argument}",
            LIKELY,
            "`{callee}` is given `{argument}` twice",
            _raised_by_tensorflow,
            advice="Pass `{argument}` once: an argument without a keyword has already taken its place.",
        ),
        Sign(
            "{callee}() takes {from |at least |at most |exactly |}{number:int}",
            LIKELY,
            "`{callee}` is given the wrong number of arguments",
            _raised_by_tensorflow,
        ),
        Sign(
            "TypeError: too many positional arguments",
            LIKELY,
            "A layer takes its inputs as one list",
            generic=True,
            advice="Pass the inputs as one list, as in `layer([a, b])`.",
        ),
        Sign("class_weight must be a dict", STRONG, _WEIGHTS, advice=_AS_A_DICT),
        Sign(
            "Expected class_weight to be a dict with keys",
            STRONG,
            "`class_weight` needs the keys 0, 1, 2 and so on",
            advice=_AS_A_DICT,
        ),
        Sign("The truth value of an array", HUNCH),
        Sign("object has no attribute {get|keys|items}", LIKELY, _WEIGHTS, _has_class_weights, advice=_AS_A_DICT),
        Sign(
            "able to automatically determine whether that metric should be",
            STRONG,
            "The callback needs `mode='max'` or `'min'`",
            advice='Pass `mode="max"` to the callback for a score, or `mode="min"` for a loss or an error.',
        ),
        Sign(
            "can only be called for the variables it was originally built",
            STRONG,
            _OLD_OPTIMIZER,
            advice=_NEW_OPTIMIZER,
        ),
        Sign("The optimizer cannot recognize variable", STRONG, _OLD_OPTIMIZER, advice=_NEW_OPTIMIZER),
        Sign(
            "Expected trainable {argument |}to be a boolean",
            LIKELY,
            "`Sequential` takes its layers as one list",
            advice="Put the layers in one list: `keras.Sequential([a, b])`.",
        ),
        Sign(
            "Invalid value for argument {argument}",
            POSSIBLE,
            "`{argument}` has a value that Keras does not take",
            generic=True,
        ),
        Sign(
            "Invalid {kind=objective|initialization|activation function}: {value}", LIKELY, _NO_SUCH_NAME, generic=True
        ),
        Sign(
            "Could not interpret {kind=optimizer|loss|metric|activation} {function |}identifier", LIKELY, gives_way=True
        ),
        Sign(
            "module object is not callable", POSSIBLE, "A module is called in place of a class in it", _calls_a_module
        ),
        *REFUSALS,
        *FLOW_SIGNS,
        Sign("Unknown variable: <…This optimizer", STRONG, _OLD_OPTIMIZER, advice=_NEW_OPTIMIZER, gives_way=True),
    ],
    examine=_examine,
)
