"""Keras' `predict` and `fit` build a pipeline and their callbacks for each call. One batch needs neither."""

from __future__ import annotations

from collections.abc import Iterator

from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import is_dataset, stages
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, KerasCall
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates import blocks, tracing
from gpudoctor.speed.candidates.candidate import Candidate, Profile, together
from gpudoctor.speed.candidates.hoisting import hoisted_model
from gpudoctor.speed.candidates.traceable import is_traceable, own_code_of
from gpudoctor.speed.case import Case
from gpudoctor.speed.causes import EAGER, ONE_AT_A_TIME, STEP_OVERHEAD
from gpudoctor.speed.meter.sightings import Calls

_MOST_ROWS = 256  # that are predicted in one batch
_HARMLESS = frozenset({"x", "verbose", "batch_size"})
_WIDER = 8  # times; a batch that fits in training leaves about that much room without gradients


def propose(profile: Profile) -> Iterator[Candidate]:
    case, reading = profile.case, profile.reading
    repeated = [calls for calls in reading.calls_of("predict", "fit") if calls.count > 1]
    layers = [calls for calls in reading.calls_of("layer") if calls.count > 1 and not reading.calls_of("gradient")]
    direct = [_compiled(case, calls) or tracing.for_inference(case, calls) for calls in layers]
    hoisted = [hoisted_model(case, calls) for calls in repeated if calls.subjects > 1]
    yield from together([*hoisted, *(on_batch(case, calls) for calls in repeated), *direct])
    yield from together([_in_larger_batches(case, calls) for calls in reading.calls_of("predict")])


def on_batch(case: Case, calls: Calls) -> Candidate | None:
    """It keeps the loop as it is, so that one which feeds on its own output gains too."""
    sites = case.calls_at(calls.stack, calls.kind)
    most = calls.arguments.get("batch_size", DEFAULT_BATCH_SIZE) if calls.kind == "fit" else _MOST_ROWS
    if not sites or calls.most_rows is None or calls.most_rows > most or calls.kind not in ("predict", "fit"):
        return None
    changes: list[Change] = []
    for site in sites:
        call = KerasCall(calls.kind, calls.subject, calls.arguments, site)
        given = [call.site_of(name) for name in (("x", "y") if call.trains else ("x",))]
        if None in site.keywords or not all(given) or not _is_one_step(call):
            return None
        texts = [_as_array(case, calls, name, each) for name, each in zip("xy", given, strict=False) if each]
        changes += _with_arguments(site, "train_on_batch" if call.trains else "predict_on_batch", given, texts)
    title = f"Use `{'train' if calls.kind == 'fit' else 'predict'}_on_batch`"
    said = () if calls.arguments.get("verbose") in (0, False) else ("prints no progress bar",)
    return Candidate(ONE_AT_A_TIME, title, changes, said)


def _is_one_step(call: KerasCall) -> bool:
    if not call.trains:
        return call.arguments.keys() <= _HARMLESS
    is_unused = call.site is not None and call.site.is_a_statement
    return is_unused and call.arguments.get("epochs", 1) == 1 and call.arguments.keys() <= {*_HARMLESS, "y", "epochs"}


def _as_array(case: Case, calls: Calls, name: str, given: Site) -> tuple[str, str]:
    """The text to put around an argument. Only `predict` and `fit` convert a table."""
    is_a_table = any(sort.kind == "table" for sort in calls.sorts_of(name))
    return (f"{case.code.spell('numpy.asarray')}(", ", 'float32')") if is_a_table else ("", "")


def _with_arguments(call: Site, method: str, given: list[Site | None], texts: list[tuple[str, str]]) -> list[Change]:
    kept = [each for each in given if each]
    if all(each in kept for each in call.positional):
        doomed = [name for name, value in call.keywords.items() if name and value not in kept]
        around = [change for each, text in zip(kept, texts, strict=True) if text[0] for change in each.wrap(*text)]
        return [call.rename_callee(method), *around, *call.remove_arguments(*doomed)]
    listed = ", ".join(f"{before}{each.text}{after}" for each, (before, after) in zip(kept, texts, strict=True))
    return [call.replace(f"{call.func.holder.text}.{method}({listed})")]


def _compiled(case: Case, calls: Calls) -> Candidate | None:
    """`model(x)` in inference is `predict_on_batch(x)`, which runs the model's graph."""
    site = _direct_call(case, calls)
    if site is None or not is_a(calls.subject, "Model") or calls.subjects > 1:
        return None
    if not _is_plain_inference(site) or any(sort.kind == "list" for sort in calls.sorts_of(0)):
        return None
    if not is_traceable(case, own_code_of(case, [calls.subject]), is_meant_to=True):
        return None
    arrays = f"{site.func.operand}.predict_on_batch({site.positional[0].text})"
    to_numpy = blocks.numpy_call_on(site)
    change = to_numpy.replace(arrays) if to_numpy else site.replace(_as_tensors(case, calls.subject, arrays))
    cause = ONE_AT_A_TIME if calls.has_single_rows else EAGER
    return Candidate(cause, f"Run `{site.func.text}` as a graph", [change])


def _direct_call(case: Case, calls: Calls) -> Site | None:
    code, there = case.code_at(calls.stack), case.calls_at(calls.stack)
    sites = [call for call in there if code.called(call) is calls.subject]
    sites = sites or [call for call in there if call.func.text.rpartition(".")[2] == "model"]
    return sites[0] if len(sites) == 1 else None


def _is_plain_inference(call: Site) -> bool:
    options = {name: value.text for name, value in call.keywords.items()}
    return len(call.positional) == 1 and options in ({}, {"training": "False"})


def _as_tensors(case: Case, model: object, arrays: str) -> str:
    convert = case.code.spell("tensorflow.constant")
    outputs = vars(model).get("_outputs") or vars(model).get("outputs") or ()
    if len(outputs) > 1:
        return f"{case.code.spell('tensorflow.nest.map_structure')}({convert}, {arrays})"
    return f"{convert}({arrays})"


def _in_larger_batches(case: Case, calls: Calls) -> Candidate | None:
    """A prediction does not depend on the other rows of its batch."""
    sites = case.calls_at(calls.stack, "predict")
    data = calls.arguments.get("x")
    if len(sites) != 1 or not calls.arguments.keys() <= _HARMLESS or (calls.steps or 100) < 2 * _WIDER:
        return None
    call = KerasCall("predict", calls.subject, calls.arguments, sites[0])
    given = call.site_of("x")
    sizes = [stage.parameters.get("batch_size") for stage in stages(data) if stage.kind == "batch"]
    rows = sizes[-1] if sizes else calls.arguments.get("batch_size", DEFAULT_BATCH_SIZE)
    if given is None or type(rows) is not int or not (sizes if is_dataset(data) else calls.most_rows):
        return None
    wider = max(rows * _WIDER, 2 * DEFAULT_BATCH_SIZE)
    changes = (
        [given.replace(f"{given.operand}.rebatch({wider})")]
        if sizes
        else [sites[0].set_argument("batch_size", str(wider), 1)]
    )
    said = (f"needs the memory for {wider} rows at a time",)
    return Candidate(ONE_AT_A_TIME if rows == 1 else STEP_OVERHEAD, f"Predict {wider} rows at a time", changes, said)
