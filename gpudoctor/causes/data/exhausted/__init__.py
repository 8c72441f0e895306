"""The data set is empty, or ran out."""

from __future__ import annotations

import ast
import inspect
import math
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import HUNCH, LIKELY, POSSIBLE, STRONG, Cause, Finding, Match, Sign
from gpudoctor.causes.data.exhausted.empty import empty_array, empty_pipeline
from gpudoctor.causes.data.exhausted.empty_batches import empty_generator, empty_image_iterator
from gpudoctor.core.objects import is_a
from gpudoctor.probes.counts import count_of, counted, shortage_in
from gpudoctor.probes.shapes import length_of
from gpudoctor.repair.flow.library import TRAINING_METHODS
from gpudoctor.scene.keras_call import STEP_COUNTS, KerasCall
from gpudoctor.scene.passed_data import passed_to
from gpudoctor.source.changes import Insert
from gpudoctor.source.site import Site
from gpudoctor.source.usage import callee_of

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
        return _steps(scene, scene.call) or _keras_data(scene, scene.call, match)
    return _read_past_the_end(scene)


def _datasets(scene: Scene) -> list[Any]:
    """Those that the failed line reads. One that is only nearby may be empty without being the cause."""
    if scene.call:
        return [
            given for given in (scene.call.x, scene.call.arguments.get("validation_data")) if is_a(given, "DatasetV2")
        ]
    code = scene.code
    read = (code.value(other_site) for site in code.stack[:1] for other_site in code.upstream(site) if other_site.name)
    return [value for value in read if is_a(value, "DatasetV2")][:3]


def _steps(scene: Scene, call: KerasCall) -> Finding | None:
    code = scene.code
    for argument, data in STEP_COUNTS.items():
        steps, site, dataset = call.arguments.get(argument), call.site_of(argument), call.arguments.get(data)
        if site is None or call.site is None or not is_a(steps, "int", "integer"):
            continue
        origin, steps = code.origin(site), int(call.arguments[argument])
        if steps == 0:
            fix = code.fix("Run at least one step", origin.wrap("max(1, ", ")"))
            evidence = [] if origin.text == "0" else [f"`{origin.text}` rounds down to 0."]
            return Finding(f"`{argument}` is 0, so no batch is read", evidence, [fix], origin.location, probed=True)
        epochs = call.arguments.get("epochs", 1) if argument == "steps_per_epoch" else 1
        shortage = shortage_in(dataset, scene.budget, steps * epochs) if is_a(dataset, "DatasetV2") else None
        if shortage and shortage.total != steps and (given := call.site_of(data)):
            once = code.fix("Read the data once in each pass", call.site.remove_arguments(argument))
            endless = code.fix("Repeat the data", given.replace(f"{given.operand}.repeat()")) if epochs > 1 else None
            headline = (
                f"`{call.text_of(data)}` has {counted(shortage.total, dataset)}, but `{argument}` asks for {steps}"
            )
            fixes = [once, endless] if steps > shortage.total else [endless, once]
            return Finding(
                headline + (f" in each of {epochs} epochs" if epochs > 1 else ""),
                [f"{shortage}."],
                fixes,
                origin.location,
                probed=True,
            )
    return None


def _keras_data(scene: Scene, call: KerasCall, match: Match) -> Finding | None:
    code = scene.code
    for given in passed_to(call, code):
        name, value = given.name, given.value
        finding = None
        if length_of(value) == 0:
            finding = empty_array(scene, given.site, f"`{name}` has no rows") if given.site else None
        elif is_a(value, "PyDataset", "Sequence") and match.report.has(*_NO_BATCHES):
            finding = empty_generator(scene, name, value)
        elif type(value) is GeneratorType and inspect.getgeneratorstate(value) == inspect.GEN_CLOSED:
            finding = _used_up(scene, name, "generator")
        if finding:
            return finding
    return None


def _used_up(scene: Scene, name: str, noun: str) -> Finding:
    code = scene.code
    binding = code.binding(name)
    readers = [
        statement
        for statement in code.history.mentioning(name)
        if binding and binding.statement < statement and name in statement.usage.reads
    ]
    earlier = [statement for statement in readers if statement.status == "done"]
    if binding is None or not earlier:
        return Finding(
            f"The {noun} `{name}` has nothing more to give",
            set_in=binding.location if binding else None,
            probed=noun == "generator",
        )
    is_plain = isinstance(binding.node, ast.Assign) and binding.statement.usage.binds == {name}
    anew = Insert(binding.statement.code, location=binding.location) if is_plain else None
    return Finding(
        f"The {noun} `{name}` can be read only once, and cell [{earlier[-1].cell.number}] has used it up",
        fixes=[code.fix(f"Make `{name}` anew and run again", anew, grade="exact")],
        set_in=binding.location,
        probed=noun == "generator",
    )


def _read_past_the_end(scene: Scene) -> Finding | None:
    code = scene.code
    read = code.failing_call("next", "get_next")
    iterator = read and (read.receiver or read.argument("", 0))
    made = iterator and code.origin(iterator)
    source = made and (made.argument("", 0) if made.callee == "iter" else made.receiver)
    root = source
    while root and root.receiver:
        root = root.receiver
    if not (read and iterator and made and source and is_a(code.value(root), "DatasetV2")):
        return None
    around = [around for site in [read, *code.stack[1:]] for around in site.ancestors()]
    loops = list(dict.fromkeys(site for site in around if isinstance(site.node, ast.For | ast.While | ast.ListComp)))
    dataset = code.value(source)
    total = count_of(dataset, scene.budget) if is_a(dataset, "DatasetV2") else None
    holds = (
        f"the {counted(int(total), dataset)} of `{source.text}`"
        if total and math.isfinite(total)
        else f"`{source.text}`"
    )
    if not loops:
        return _used_up(scene, iterator.text, "iterator")
    headline = f"The loop asks `{iterator.text}` for more than {holds}"
    steps = _steps_of(loops[0])
    wanted = code.value(steps)
    evidence = [f"It runs {wanted} times{' in each pass' if len(loops) > 1 else ''}."] if type(wanted) is int else []
    called = {callee_of(call) for call in code.history.reach(code.unfinished[0]).calls}
    trains = bool(called & {"GradientTape", *TRAINING_METHODS})
    if trains or (len(loops) > 1 and type(wanted) is int and total and wanted <= total):
        fix = code.fix("Repeat the data and run again", source.wrap("", ".repeat()"))
        return Finding(
            headline,
            [*evidence, "An iterator does not start again by itself."],
            [fix],
            made.location,
            probed=total is not None,
        )
    if steps and total and type(wanted) is int and wanted > total:
        origin = code.origin(steps)
        is_known = int(dataset.cardinality()) >= 0
        length = code.usable(f"len({source.text})", origin, int(total)) if is_known else str(int(total))
        fix = code.fix("Read each batch once", origin.replace(length), code.rebuild(iterator.text))
        return Finding(
            headline, [*evidence, "`repeat()` would count some examples twice."], [fix], origin.location, probed=True
        )
    return _used_up(scene, iterator.text, "iterator")


def _steps_of(loop: Site) -> Site | None:
    """`n` in `for … in range(n)`."""
    node = loop.node.generators[-1] if isinstance(loop.node, ast.ListComp) else loop.node
    ranges = loop.at(node.iter).calls("range", "trange") if isinstance(node, ast.For | ast.comprehension) else []
    return ranges[0].argument("", 0) if ranges and not ranges[0].argument("", 1) else None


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
