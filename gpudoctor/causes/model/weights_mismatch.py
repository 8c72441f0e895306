"""A checkpoint does not match the model, or is damaged."""

from __future__ import annotations

from collections.abc import Sequence

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, PROOF, STRONG, Cause, Match, Sign
from gpudoctor.causes.model.shared.saved_weights import examine_weights

_SHAPES = "A saved weight has shape {saved}, but the model's has {own}"
_LAYERS = "The file holds {saved} layers with weights, but the model has {own}"
_UNBUILT = "The model has no weights yet to load into: it must be built or called first"
_DAMAGED = "The weights file is cut short, or is not in the format that its name says"
_ONLY_WEIGHTS = "The file holds only weights, so it needs `load_weights` on a model that you build"
_OTHER_LAYOUT = "The HDF5 file does not hold the weights where this loader looks for them"
_UNMATCHED = "The checkpoint and the model do not hold the same objects"
_BUILD_FIRST = "Call the model on one batch, as in `model(x[:1])`, before `load_weights`."
_FETCH_AGAIN = "Copy or download the file again, and compare its size with the original's."
_LOAD_WEIGHTS = "Build the model in code, and call `model.load_weights(path)` in place of `load_model`."
_SAME_MODEL = (
    ("Build the model with the layers and sizes that it had when it was saved, or load it whole with `load_model`."),
    ("To reuse it under a new head, load with `skip_mismatch=True`, and train the layers that were skipped."),
)
_USE_THE_PREFIX = "Pass the checkpoint's prefix, without `.index` or `.data-…`. An HDF5 file's name must end in `.h5`."


def _while_loading(match: Match) -> bool:
    """By the lines that were running: a traceback also quotes their neighbours."""
    report, loaders = match.report, ("load_weights", "set_weights", "load_model")
    running = " ".join(frame.source for frame in report.frames) if report.frames else report.text
    in_library = report.ran_through(
        *loaders, "/saving/", "hdf5_format", "python/checkpoint/", "training/tracking/", "saver.py"
    )
    return in_library or any(word in running for word in loaders)


def _may_be_loading(match: Match) -> bool:
    return _while_loading(match) or not match.report.frames


def _no_other_reason(match: Match) -> bool:
    return not match.report.has("Cannot assign a device", "No OpKernel was registered", "OOM when allocating")


def _for_missing_variables(match: Match) -> Sequence[str]:
    if match.report.has("but received 0 variables"):
        same_keras = "Load the file with the Keras release that saved it: Keras 2 and 3 lay weights out differently."
        return [same_keras, *_SAME_MODEL]
    if match.report.has("expected 0 variables"):
        return ["Build the layers first: call the model once, and give a custom layer a `build` that builds its parts."]
    return _SAME_MODEL


def _reads_a_model(match: Match) -> bool:
    return _while_loading(match) or match.report.has("tensorflow.{GraphDef|SavedModel|MetaGraphDef}")


CAUSE = Cause(
    id="model.weights-mismatch",
    summary="The saved weights do not match the model, or their file is damaged",
    explanation="Weights load only into the same layers with the same sizes, from a file that was written to its end.",
    check="Compare the shapes in the file with those of `model.weights`, and the file's size with the original's.",
    remedies=[
        "Build the model with the sizes and layers that it had when it was saved, or load it whole with `load_model`.",
        "Build a subclassed model, by calling it on one batch, before `load_weights`.",
        "To reuse a model under a new head, load with `skip_mismatch=True` and train the layers that were skipped.",
        "Copy or download a damaged file again. For a TensorFlow checkpoint, pass the prefix without `.index`.",
    ],
    signs=[
        Sign("the initial value's shape…is not compatible with the explicitly supplied", LIKELY),
        Sign(
            "Weight expects shape {own:shape}. Received saved weight with shape {saved:shape}",
            PROOF,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign("has shape {own:shape}, but the saved weight has shape {saved:shape}", PROOF, _SHAPES, advice=_SAME_MODEL),
        Sign(
            "weight shape {own:shape} {is |}not compatible with provided weight shape {saved:shape}",
            PROOF,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign(
            "incompatible tensor with shape {saved:shape} when attempting to restore variable with shape {own:shape}",
            PROOF,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign("variable.shape={own:shape}, Received: value.shape={saved:shape}", STRONG, _SHAPES, advice=_SAME_MODEL),
        Sign(
            "The variable shape {own:shape}, and the assigned value shape {saved:shape}",
            STRONG,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign(
            "variable shape {own:shape} and value shape {saved:shape} are incompatible",
            STRONG,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign(
            "Assign requires shapes of both tensors to match. lhs shape= {own:shape} rhs shape= {saved:shape}",
            STRONG,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign("Assign requires shapes of both tensors to match", STRONG, advice=_SAME_MODEL),
        Sign(
            "Shapes {own:shape} and {saved:shape} are incompatible",
            PROOF,
            _SHAPES,
            when=_while_loading,
            advice=_SAME_MODEL,
        ),
        Sign("Shapes are {own:shape} and {saved:shape}…for Assign", PROOF, _SHAPES, advice=_SAME_MODEL),
        Sign(
            "Tensors shape {own:shape} is not compatible with supplied shape {saved:shape}",
            LIKELY,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign(
            "Shape in shape_and_slice spec {own:shape} does not match the shape stored in checkpoint: {saved:shape}",
            PROOF,
            _SHAPES,
            advice=_SAME_MODEL,
        ),
        Sign("doesnt match with shape of tensor … from checkpoint reader", STRONG),
        Sign("axes dont match array", STRONG, when=_while_loading, advice=_SAME_MODEL),
        Sign("Model expected {own:int} layers, found {saved:int} saved layers", PROOF, _LAYERS, advice=_SAME_MODEL),
        Sign(
            "weight file containing {saved:int} layers into a model with {own:int} layers",
            PROOF,
            _LAYERS,
            advice=_SAME_MODEL,
        ),
        Sign("{Layer|Weight} count mismatch {when loading|for layer|for top-level}", STRONG, advice=_SAME_MODEL),
        Sign("weight(s), but the saved weights have", STRONG, advice=_SAME_MODEL),
        Sign("However the new layer … weights, but the saved weights have", STRONG, advice=_SAME_MODEL),
        Sign(
            "with a weight list of length {saved:int}, but the {layer|optimizer} was expecting {own:int}",
            STRONG,
            "`set_weights` got {saved} arrays, but there are {own} weights",
            advice=_SAME_MODEL,
        ),
        Sign(
            "Layer {layer} expected {own:int} variables, but received {saved:int} variables",
            STRONG,
            "Layer `{layer}` has {own} weights, but the file holds {saved} for it",
            advice=_for_missing_variables,
        ),
        Sign("A total of … objects could not be loaded", STRONG, advice=_SAME_MODEL),
        Sign("However the weights file lists", STRONG, _UNBUILT, advice=_BUILD_FIRST),
        Sign("loading weights into a model that has not yet been built", STRONG, _UNBUILT, advice=_BUILD_FIRST),
        Sign(
            "{HDF5 format into a subclassed Model|which has not created its variables yet}",
            STRONG,
            _UNBUILT,
            advice=_BUILD_FIRST,
        ),
        Sign("Key {key} not found in checkpoint", STRONG, "The checkpoint has no variable `{key}`", advice=_SAME_MODEL),
        Sign(
            "Tensor name {key} not found in checkpoint files",
            STRONG,
            "The checkpoint has no variable `{key}`",
            advice=_SAME_MODEL,
        ),
        Sign("Restoring from checkpoint failed", LIKELY, when=_no_other_reason, advice=_SAME_MODEL),
        Sign(
            "does not equal {original|restored} dtype",
            STRONG,
            "A saved weight has another dtype than the model's",
            advice=_SAME_MODEL,
        ),
        Sign("were not bound to checkpointed values", STRONG, _UNMATCHED, advice=_SAME_MODEL),
        Sign("Nothing except the root object matched a checkpointed value", STRONG, _UNMATCHED, advice=_SAME_MODEL),
        Sign(
            "AssertionError: {Unresolved object in checkpoint|Some objects had attributes which were not restored}",
            STRONG,
            _UNMATCHED,
            advice=_SAME_MODEL,
        ),
        Sign(
            "Value in checkpoint could not be found in the restored object",
            POSSIBLE,
            _UNMATCHED,
            at_startup=True,
            advice=_SAME_MODEL,
        ),
        Sign("No model {config |}found in {the file|config file}", STRONG, _ONLY_WEIGHTS, advice=_LOAD_WEIGHTS),
        Sign(
            "not an sstable",
            STRONG,
            "The path is not a TensorFlow checkpoint's prefix, or the checkpoint is damaged",
            advice=_USE_THE_PREFIX,
        ),
        Sign("file is too short to be an sstable", STRONG, _DAMAGED, advice=_FETCH_AGAIN),
        Sign("Unable to open table file", LIKELY, _DAMAGED, advice=_FETCH_AGAIN),
        Sign(
            "Checksum does not match: stored",
            STRONG,
            "The checkpoint is damaged: a checksum fails",
            advice=_FETCH_AGAIN,
        ),
        Sign(
            "block checksum mismatch",
            LIKELY,
            "The checkpoint is damaged: a checksum fails",
            generic=True,
            advice=_FETCH_AGAIN,
        ),
        Sign("bytes than requested", STRONG, _DAMAGED, when=_while_loading, advice=_FETCH_AGAIN),
        Sign(
            "truncated file: eof = {size:int},…stored_eof = {whole:int}",
            STRONG,
            "The file is cut short: it has {size} of its {whole} bytes",
            when=_may_be_loading,
            advice=_FETCH_AGAIN,
        ),
        Sign(
            "open file ({file signature not found|bad object header|bad superblock}",
            STRONG,
            _DAMAGED,
            when=_while_loading,
            advice=_FETCH_AGAIN,
        ),
        Sign("File is not a zip file", STRONG, _DAMAGED, when=_while_loading, advice=_FETCH_AGAIN),
        Sign("Bad {CRC-32 for file|magic number for}", STRONG, _DAMAGED, when=_while_loading, advice=_FETCH_AGAIN),
        Sign("Please ensure the file is an accessible .keras zip file", HUNCH),
        Sign(
            "{load a weight file containing|Shape mismatch in layer #|Received saved weight with shape}",
            advice=_SAME_MODEL,
        ),
        Sign("{but the saved weight has shape|not compatible with provided weight shape}", advice=_SAME_MODEL),
        Sign("Received incompatible tensor with shape", advice=_SAME_MODEL),
        Sign(
            "{when attempting to restore variable with shape|does not match the shape stored in checkpoint}",
            advice=_SAME_MODEL,
        ),
        Sign(
            "{with a weight list of length|Length of the specified weight list|Weights must be of equal size to apply}",
            advice=_SAME_MODEL,
        ),
        Sign("{Cannot assign value to variable|Cannot assign to variable}… shape mismatch", STRONG, gives_way=True),
        Sign("The shape of the target variable and the shape of the target value", STRONG, gives_way=True),
        Sign("Trying to share variable …, but specified shape", LIKELY, "A variable is reused with another shape"),
        Sign("expected … variables, but received … variables during loading", advice=_for_missing_variables),
        Sign("{in both shapes must be equal|Shapes must be equal rank}… for Assign", advice=_SAME_MODEL),
        Sign(
            "{in both shapes must be equal|Shapes must be equal rank|cannot reshape array|are incompatible}",
            STRONG,
            when=_while_loading,
            generic=True,
        ),
        Sign(
            "{not found in checkpoint|not all expected tensors were in the checkpoint}",
            LIKELY,
            _UNMATCHED,
            generic=True,
            advice=_SAME_MODEL,
        ),
        Sign("Tensor … is not found in … checkpoint", STRONG, _UNMATCHED, advice=_SAME_MODEL),
        Sign(
            "{not an object-based checkpoint|does not appear to be object-based}",
            STRONG,
            "The checkpoint stores variables by name, as TensorFlow 1 does",
        ),
        Sign(
            "restore a checkpoint from a legacy Keras optimizer",
            LIKELY,
            "The checkpoint holds the state of another kind of optimizer",
        ),
        Sign("cant locate attribute{:|} {layer_names|nb_layers|weight_names}", STRONG, _OTHER_LAYOUT),
        Sign("open object ({object|component not found|bad object header}", LIKELY, _OTHER_LAYOUT, _while_loading),
        Sign("Cannot create group in read{-| }only mode", STRONG, _ONLY_WEIGHTS, advice=_LOAD_WEIGHTS),
        Sign("Checkpoint does not contain model configuration", STRONG, _ONLY_WEIGHTS, advice=_LOAD_WEIGHTS),
        Sign("{Invalid size in bundle entry|Read less bytes than requested}", LIKELY, _DAMAGED, advice=_FETCH_AGAIN),
        Sign(
            "{Error parsing message|Wire format was corrupt|Truncated message}",
            LIKELY,
            _DAMAGED,
            _reads_a_model,
            advice=_FETCH_AGAIN,
        ),
        Sign("Layer #… (named …{), weight|) expects}", LIKELY),
        Sign("Example error message for object", LIKELY),
        Sign("Cannot parse file …saved_model.pb", LIKELY, _DAMAGED, advice=_FETCH_AGAIN),
        Sign("Model provided has model identifier", LIKELY, "The file is no TensorFlow Lite model, or is damaged"),
        Sign(
            "{saved_model.pb as binary proto|corrupt or was produced by a newer version of TensorFlow}",
            LIKELY,
            _DAMAGED,
            advice=_FETCH_AGAIN,
        ),
    ],
    examine=examine_weights,
)
