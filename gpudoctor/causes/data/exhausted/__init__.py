"""The data set is empty, or ran out."""

from __future__ import annotations

import inspect
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.exhausted.empty import empty_array, empty_pipeline
from gpudoctor.causes.data.exhausted.empty_batches import empty_generator, empty_image_iterator
from gpudoctor.causes.data.exhausted.iterators import find_read_past_the_end, used_up
from gpudoctor.causes.data.exhausted.step_counts import find_wrong_steps
from gpudoctor.core.objects import is_a
from gpudoctor.probes.counts import shortage_in
from gpudoctor.probes.shapes import length_of
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.passed_data import passed_to

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_EMPTY = "Keras got no batch at all: the data is empty, or the number of steps is 0"
_NO_BATCHES = ("has length 0", "non-empty", "(Empty {logs|batch_outputs})", "at least one structure", "local variable")
_SIZED_BY_NOTHING = "{Received: units=0|positive integer, got 0|out of bounds for axis 0 with size 0}"
_PAST_THE_END = "An iterator was read past its end"
_RAN_OUT = "The data ran out before `steps_per_epoch` × `epochs` batches were read"
FEWER_STEPS = "Leave out `steps_per_epoch` and `validation_steps`, or add `.repeat()` to the data."
_LOOP = "Loop with `for batch in dataset`, or make a new iterator for each pass."
_FIND_THE_GAP = (
    "Make sure that the data has a batch: check its path, any `filter`, `skip` or `take`, and a number of "
    "steps that rounds down to 0."
)
_CHECK_FILES = "Check the paths given to the input queue, and look in the log for the reader's own error."


def _is_raised(match: Match) -> bool:
    """TensorFlow also logs these words at the end of every ordinary pass."""
    return match.passage.kind == "error" or not (match.passage.kind == "native" or match.report.has("is aborting with"))


def _in_keras(match: Match) -> bool:
    return match.report.ran_through("keras")


def _in_a_progress_bar(match: Match) -> bool:
    return match.report.ran_through("progbar") or "np.log10(self.target)" in match.report.text or _in_keras(match)


def _examine(scene: Scene, match: Match) -> Finding | None:
    if no_images := empty_image_iterator(scene):
        return no_images
    if scene.report.has(_SIZED_BY_NOTHING):
        return None
    for dataset in _datasets(scene):
        if shortage := shortage_in(dataset, scene.budget):
            return empty_pipeline(scene, dataset, shortage)
    if scene.call:
        return find_wrong_steps(scene, scene.call) or _find_empty_argument(scene, scene.call, match)
    return find_read_past_the_end(scene)


def _datasets(scene: Scene) -> list[Any]:
    """Those that the failed line reads. One that is only nearby may be empty without being the cause."""
    code = scene.code
    if scene.call:
        values = [scene.call.x, scene.call.arguments.get("validation_data")]
    else:
        values = [code.value(part) for line in code.stack[:1] for part in code.upstream(line) if part.name]
    return [value for value in values if is_a(value, "DatasetV2")][:3]


def _find_empty_argument(scene: Scene, call: KerasCall, match: Match) -> Finding | None:
    for passed in passed_to(call, scene.code):
        name, value = passed.name, passed.value
        finding = None
        if length_of(value) == 0:
            finding = empty_array(scene, passed.site, f"`{name}` has no rows") if passed.site else None
        elif is_a(value, "PyDataset", "Sequence") and match.report.has(*_NO_BATCHES):
            finding = empty_generator(scene, name, value)
        elif type(value) is GeneratorType and inspect.getgeneratorstate(value) == inspect.GEN_CLOSED:
            finding = used_up(scene, name, "generator")
        if finding:
            return finding
    return None


CAUSE = Cause(
    id="data.exhausted",
    summary="The data set is empty, or it ran out",
    explanation="More was read than the data holds. `repeat()` helps only if the data is not empty to begin with.",
    check="Count the elements after each step of the pipeline: `sum(1 for _ in ds)`.",
    remedies=[
        "If it is empty, look for a `filter` that matches nothing, a `skip` or `take` that counts samples after "
        "`batch`, or `drop_remainder=True` on less than one batch.",
        "Leave out `steps_per_epoch` and `validation_steps`, so that each epoch reads the data once.",
        "Loop with `for batch in ds` in place of `next`, or make a new iterator or generator for each epoch.",
        "To train for a fixed number of steps, add `repeat()` to the training data.",
    ],
    signs=[
        Sign(
            "{OutOfRangeError|OUT_OF_RANGE|Out of range}: …End of sequence",
            LIKELY,
            _PAST_THE_END,
            when=_is_raised,
            advice=_LOOP,
        ),
        Sign("End of sequence [{[|Op:}", LIKELY, _PAST_THE_END, when=_is_raised, advice=_LOOP),
        Sign("Your input ran out of data", LIKELY, _RAN_OUT, advice=FEWER_STEPS),
        Sign("Your dataset iterator ran out of data", LIKELY, _RAN_OUT, advice=FEWER_STEPS),
        Sign("can generate at least steps_per_epoch * epochs batches", LIKELY, _RAN_OUT, advice=FEWER_STEPS),
        Sign(
            "is closed and has insufficient elements (requested {wanted:int}, current size {held:int})",
            LIKELY,
            "The input queue closed with {held} of the {wanted} elements wanted: its reader failed or ran out",
            advice=_CHECK_FILES,
        ),
        Sign("is closed and has insufficient elements", LIKELY, advice=_CHECK_FILES),
        Sign("(Empty {logs|batch_outputs})", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign("Expect x to be a non-empty array or dataset", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign("Expected input data to be non-empty", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign("Empty training data", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign("local variable batch_outputs", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign(
            "local variable {logs|outputs|epoch_logs|batch_index|batch_outs|outs} {ref|where}",
            STRONG,
            _EMPTY,
            when=_in_keras,
            advice=_FIND_THE_GAP,
        ),
        Sign("ProgbarLogger object has no attribute log_values", STRONG, _EMPTY, advice=_FIND_THE_GAP),
        Sign("The PyDataset has length 0", STRONG, "The `PyDataset` has no batches", advice=_FIND_THE_GAP),
        Sign(
            "but the {Sequence|PyDataset|Dataset} has length 0",
            STRONG,
            "The batch generator has no batches",
            advice=_FIND_THE_GAP,
        ),
        Sign("Asked to retrieve element {at:int}, but the", LIKELY, "Batch {at} is past the generator's end"),
        Sign(
            "generator must yield at least one batch",
            STRONG,
            "The generator is empty, or it was used up earlier",
            advice=_FIND_THE_GAP,
        ),
        Sign("Received an empty {list |}dataset", STRONG, advice=_FIND_THE_GAP),
        Sign("Dataset was empty", STRONG, "The data set is empty", advice=_FIND_THE_GAP),
        Sign("Unexpected value for steps_per_epoch. Received value is 0", STRONG, "`steps_per_epoch` is 0"),
        Sign(
            "Training data contains {rows:int} samples, which is not sufficient to split",
            STRONG,
            "{rows} samples are too few to split",
        ),
        Sign("Must provide at least one structure", LIKELY, _EMPTY, advice=_FIND_THE_GAP),
        Sign("ValueError: math domain error", LIKELY, _EMPTY, when=_in_a_progress_bar, advice=_FIND_THE_GAP),
        Sign(
            "OverflowError: cannot convert float infinity to integer",
            LIKELY,
            _EMPTY,
            when=_in_a_progress_bar,
            advice=_FIND_THE_GAP,
        ),
        Sign("StopIteration", LIKELY, _PAST_THE_END, generic=True, advice=_LOOP),
        Sign("StopIteration", HUNCH),
        Sign(
            "NoneType object has no attribute items",
            STRONG,
            _RAN_OUT,
            when=lambda found: found.report.has("ran out of data"),
            advice=FEWER_STEPS,
        ),
        Sign("NoneType object has no attribute items", POSSIBLE, _RAN_OUT, when=_in_keras, advice=FEWER_STEPS),
        Sign(
            "buffer_size must be greater than zero",
            POSSIBLE,
            "The shuffle buffer is sized from data that is empty",
            advice=_FIND_THE_GAP,
        ),
        Sign("KeyError: val_", HUNCH),
        Sign(_SIZED_BY_NOTHING, HUNCH),
        Sign("IndexError: list index out of range", HUNCH, when=lambda found: found.report.ran_through("data_adapter")),
        Sign("need at least one array to {concatenate|stack}", HUNCH),
        Sign("OutOfRangeError (see above for traceback): End of sequence", LIKELY, _PAST_THE_END, advice=_LOOP),
        Sign("We cannot draw that many steps from this dataset", STRONG, _RAN_OUT, advice=FEWER_STEPS),
        Sign(
            "{Unexpected result of train_function|Unexpected result of predict_function|Received an empty batch}",
            LIKELY,
            _EMPTY,
            advice=_FIND_THE_GAP,
        ),
        Sign("which is not sufficient to split it into a validation", LIKELY, "There are too few samples to split"),
    ],
    examine=_examine,
)
