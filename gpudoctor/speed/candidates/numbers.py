"""Edits that change what is computed. They come last on a card, and only the user can accept them."""

from __future__ import annotations

from collections.abc import Iterator

from gpudoctor.core.objects import attribute
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, KerasCall
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site
from gpudoctor.speed.candidates.candidate import Candidate, Profile
from gpudoctor.speed.causes import COMPUTE, STEP_OVERHEAD

_LARGER = 4
_NOT_FOR_CUDNN = {
    "recurrent_dropout": (0, 0.0),
    "activation": ("tanh",),
    "recurrent_activation": ("sigmoid",),
    "unroll": (False,),
    "use_bias": (True,),
    "reset_after": (True,),
}


def with_a_larger_batch(profile: Profile) -> Iterator[Candidate]:
    for calls in profile.reading.calls_of("fit")[:1]:
        sites = profile.case.calls_at(calls.stack, "fit")
        is_free = calls.most_rows and (calls.steps or 0) >= 4 * _LARGER and "steps_per_epoch" not in calls.arguments
        if len(sites) == 1 and is_free and not calls.is_eager:
            rows = _LARGER * calls.arguments.get("batch_size", DEFAULT_BATCH_SIZE)
            position = KerasCall("fit", None, {}, None).position("batch_size")
            said = (f"changes the numbers: an epoch has 1/{_LARGER} of the updates",)
            change = sites[0].set_argument("batch_size", str(rows), position)
            yield Candidate(STEP_OVERHEAD, f"Train in batches of {rows}", [change], said, keeps_numbers=False)


def for_a_gpu(profile: Profile) -> Iterator[Candidate]:
    case = profile.case
    for calls in profile.reading.calls_of("fit", "predict", "evaluate")[:1]:
        site = next(iter(case.calls_at(calls.stack, calls.kind)), None)
        if site is None or site.receiver is None:
            continue
        code = case.code_at(calls.stack)
        changes: list[Change] = []
        for layer in code.upstream(site.receiver, "LSTM", "GRU"):
            given = {name: code.value(value) for name, value in layer.keywords.items() if name in _NOT_FOR_CUDNN}
            doomed = [name for name, value in given.items() if name and value not in _NOT_FOR_CUDNN[name]]
            changes += layer.remove_arguments(*doomed) if doomed else []
        said = ("changes the numbers: the layer loses the options that cuDNN does not have",)
        yield Candidate(COMPUTE, "Let the recurrent layers use cuDNN", changes, said, keeps_numbers=False)
        made = [call.statement for call in code.upstream(site.receiver) if _makes_a_layer(profile, call)]
        name = case.name_of(calls.subject)
        if made and attribute(attribute(calls.subject, "dtype_policy"), "name") == "float32":
            policy = f"{code.spell('keras.mixed_precision.set_global_policy')}('mixed_float16')"
            rebuilt = code.rebuild(name) if name and name not in case.bound else []
            said = ("changes the numbers: the layers compute in float16, so give the last one `dtype='float32'`",)
            first = min(min(made), case.statements[0])
            yield Candidate(COMPUTE, "Use mixed precision", [Insert(policy, before=first), *rebuilt], said, False)


def _makes_a_layer(profile: Profile, call: Site) -> bool:
    made = profile.case.code.called(call)
    return isinstance(made, type) and any(base.__name__ == "Layer" for base in made.__mro__)
