"""Held-out ids that come from another vocabulary than the training's, and so mean other things."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import shorten
from gpudoctor.edits.preparation import is_at_hand, refitted_since
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import outermost
from gpudoctor.scene.preparation import Step, all_upstream, step_at, trainings
from gpudoctor.scene.splits import splits_of
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WITH_UNKNOWNS = ("Tokenizer", "TextVectorization", "StringLookup", "IntegerLookup")  # they take values not seen before
_ENCODERS = (*_WITH_UNKNOWNS, "LabelEncoder", "OrdinalEncoder")
_FITTING = ("fit_on_texts", "adapt", "fit", "fit_transform", "set_vocabulary")
_PLAIN = (
    *("array", "asarray", "constant", "arange", "full", "vstack", "concatenate", "reshape", "astype"),
    *("default_rng", "integers", "randint"),
)
_ADVICE = (
    "Encode this data with the training's vocabulary, and keep an id for the values that it lacks. "
    "A larger table would not help."
)


@dataclass(frozen=True, eq=False)
class _Encoded:
    """Data as it is passed to the model, and the places that made its vocabularies."""

    site: Site
    upstream: list[Site]
    makers: dict[tuple[Site, Site], Site]  # a helper makes another one for each of its callers


def second_vocabulary(scene: Scene, evidence: str) -> Finding | None:
    for own, trained in _pairs(scene):
        others = [maker for key, maker in own.makers.items() if key not in trained.makers]
        if others and trained.makers:
            first = next(iter(trained.makers.values()))
            return Finding(
                f"`{shorten(own.site.text, 40)}` is numbered by `{shorten(others[0].text, 60)}`, "
                "and not by the training's vocabulary",
                [evidence, f"The training's ids come from {first.location}, so the same id means something else here."],
                [_encode_as_in_training(scene.code, own, trained, others)],
                set_in=others[0].location,
                remedies=[_ADVICE],
                probed=True,
            )
    return None


def is_encoded_as_in_training(scene: Scene) -> bool:
    """Whether one encoder or table is seen to give both the training's ids and these, or these have no encoder."""
    code, pairs = scene.code, list(_pairs(scene))
    if pairs:
        return any(_are_alike(code, own, trained) for own, trained in pairs)
    return any(_are_plain_numbers(code, _encoded(code, split.x_site)) for split in splits_of(scene) if split.x_site)


def _are_plain_numbers(code: Code, data: _Encoded) -> bool:
    """Whether the ids are written out or drawn in the notebook, so that no encoder or file has a part in them."""
    return not data.makers and all(part.callee in _PLAIN for part in data.upstream if part.callee)


def _are_alike(code: Code, own: _Encoded, trained: _Encoded) -> bool:
    if own.makers or trained.makers:
        return own.makers.keys() == trained.makers.keys()
    tables = {part.name for part in own.upstream if part.name and is_a(code.value(part), "ndarray", "DataFrame")}
    return _are_plain_numbers(code, own) or any(part.name in tables for part in trained.upstream)


def _pairs(scene: Scene) -> Iterator[tuple[_Encoded, _Encoded]]:
    """Each held-out split, with the data of the model's last training."""
    code = scene.code
    calls = [call for call in trainings(scene) if call.site and call.site.statement.status != "pending"]
    training = scene.call.site_of("x") if scene.call and scene.call.trains else None
    training = training or (calls[-1].site_of("x") if calls else None)
    for split in splits_of(scene):
        if training and split.x_site and (split.held_out or not scene.is_training):
            yield _encoded(code, split.x_site), _encoded(code, training)


def _encoded(code: Code, site: Site) -> _Encoded:
    upstream = all_upstream(code, site)
    makers = {(part, outermost(part)): part for part in upstream if _makes_a_vocabulary(code, part)}
    return _Encoded(site, upstream, makers)


def _makes_a_vocabulary(code: Code, site: Site) -> bool:
    if site.callee in _FITTING and site.receiver:
        return is_a(code.value(site.receiver), *_ENCODERS) or code.origin(site.receiver).callee in _ENCODERS
    if site.attr == "codes":  # given categories are a vocabulary that was made elsewhere
        return not any(
            part.argument("categories") or part.callee == "set_categories" for part in code.upstream(site)
        ) and not code.origin(site.holder).argument("categories", 1)
    if isinstance(site.node, ast.DictComp) or site.callee == "dict":
        return bool(site.calls("enumerate") or (site.calls("zip") and site.calls("range")))
    if site.callee in _WITH_UNKNOWNS:
        return site.argument("vocabulary") is not None
    return site.callee in ("factorize", "ngroup") or site.argument("return_inverse") is not None


def _encode_as_in_training(code: Code, own: _Encoded, trained: _Encoded, makers: list[Site]) -> Fix | None:
    """Other encoders fail on new values, which there must be where the ids outgrow the table."""
    steps, twins = _lookups(code, own), _lookups(code, trained)
    if len(steps) != 1 or len(twins) != 1 or steps[0].call == twins[0].call:
        return None
    step, twin = steps[0], twins[0]
    encoder = code.value(twin.tool)
    if type(code.value(step.tool)) is not type(encoder) or not is_at_hand(code, twin.tool, step.call):
        return None
    if step.tool.text == twin.tool.text:
        changes = _without_the_refit(code, twin, makers)
    else:
        changes = [] if refitted_since(code, twin, step.call) else [step.tool.replace(twin.tool.text)]
    drops = is_a(encoder, "Tokenizer") and attribute(encoder, "oov_token") is None
    consequence = f"what the training never saw {'is left out' if drops else 'gets the id for unknown values'}"
    return code.fix("Encode it with the training's vocabulary", changes, consequences=[consequence])


def _lookups(code: Code, data: _Encoded) -> list[Step]:
    steps = (step_at(code, part) for part in data.upstream if part.callee)
    return [step for step in steps if step and is_a(code.value(step.tool), *_WITH_UNKNOWNS)]


def _without_the_refit(code: Code, trained: Step, refits: list[Site]) -> list[Change]:
    """Take out the statements that made the encoder anew or fitted it again after the training's data was encoded."""
    encoded = outermost(trained.call).statement
    if not all(refit.statement > encoded and site_of(refit.statement).text == refit.text for refit in refits):
        return []
    binding = code.binding(trained.tool.text)
    statements = {site.statement for site in [*refits, binding] if site and site.statement > encoded}
    return [removed(site_of(statement)) for statement in sorted(statements)]
