"""Labels that were one-hot encoded for each split by itself, so that the splits' columns differ."""

from __future__ import annotations

import sys
from typing import Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.loss_mismatch.case import Case
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.preparation import fitted_again, reuse
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import every_call, invocations
from gpudoctor.scene.preparation import same_values, trainings
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

ONE_LIST_OF_CLASSES = "Encode every split with one list of classes, so that each has the same columns in one order."
_LONGEST_WAY = 20
_NUMBER_CLASSES = ("fit_transform", "factorize", "unique")


def dummies_of_each_split(case: Case, headline: str) -> Finding | None:
    """`get_dummies` makes a column only for the classes that it sees."""
    code = case.scene.code
    encoders = _dummies_of_all_splits(case)
    seen = [_classes_given_to(code, encoder) for encoder in encoders]
    if len(encoders) < 2 or not all(seen):
        return None
    every = set().union(*seen)
    if len({type(label) for label in every}) > 1 or len(every) < max(case.units, case.width):
        return None
    is_trained = case.scene.has_trained or not case.scene.is_training
    fix = None
    if len(every) == case.units or not is_trained:
        calls = dict.fromkeys([*encoders, *_other_encoders(code, every)])
        changes = [_with_classes(code, call, sorted(every)) for call in calls]
        fix = code.fix("Give every split a column for each class", *changes)
    rare = sorted(every - set.intersection(*seen))
    note = "`get_dummies` makes columns only for the classes that it sees."
    note += f" Not every split has {names(rare)}." if rare else ""
    return case.finding(headline, fix, set_in=encoders[0], note=note, remedy="" if fix else ONE_LIST_OF_CLASSES)


def narrow_encoding(case: Case, headline: str) -> Finding | None:
    """`to_categorical` without the number of classes, or an encoder that is fitted on these labels alone."""
    code, site, training = case.scene.code, case.site, next(iter(_training_labels(case)), None)
    if site is None:
        return None
    encoders = code.upstream(site, "to_categorical")[:1]
    changes: list[Change | None] = [call.set_argument("num_classes", str(case.units), 1) for call in encoders]
    own = _own_numberings(code, site, training) if training else []
    if own and training:
        pairs = fitted_again(code, _ids_of(code, site), _ids_of(code, training))
        changes += [reuse(code, step, twin) for step, twin in pairs] or [None]
    if not changes:
        return None
    fix = code.fix("Encode all the classes", changes)
    note = f"`{own[0].callee or own[0].attr}` numbers only the classes that this split has." if own else ""
    return case.finding(
        headline, fix, set_in=[*own, *encoders][0], note=note, remedy="" if fix else ONE_LIST_OF_CLASSES
    )


def _dummies_of_all_splits(case: Case) -> list[Site]:
    """The `get_dummies` of these labels and of each other split's. Empty if one is made in another way."""
    sites = [case.split.y_site, *(split.y_site for split, _ in case.head.labels), *_training_labels(case)]
    encoders = [_encoder_of(case.scene.code, site) for site in dict.fromkeys(sites) if site]
    return list(filter(None, encoders)) if all(encoders) else []


def _training_labels(case: Case) -> list[Site]:
    return [site for call in trainings(case.scene) if (site := call.site_of("y")) and site != case.split.y_site]


def _own_numberings(code: Code, labels: Site, training: Site) -> list[Site]:
    """Where a class is absent, these give the later ones other ids than they have in training."""
    shared = {(part, part.caller) for part in code.upstream(training)}
    parts = (part for part in code.upstream(_ids_of(code, labels)) if (part, part.caller) not in shared)
    return [part for part in parts if part.callee in _NUMBER_CLASSES or part.attr == "codes"]


def _ids_of(code: Code, labels: Site) -> Site:
    encoder = _way_back(code, labels)[-1]
    return (encoder.argument("x", 0) if encoder.callee == "to_categorical" else None) or encoder


def _way_back(code: Code, site: Site) -> list[Site]:
    """The expressions that hold the same values, or more rows of them."""
    way = code.trail(site)
    while len(way) < _LONGEST_WAY and (earlier := same_values(code, way[-1])):
        way = [*way, *code.trail(earlier)]
    return way


def _encoder_of(code: Code, labels: Site) -> Site | None:
    call = _way_back(code, labels)[-1]
    return call if call.callee == "get_dummies" and not code.value(call.argument("drop_first")) else None


def _classes_given_to(code: Code, encoder: Site) -> set[Any]:
    """Those of the split, or of the whole if the split has been overwritten. Empty if they cannot be read."""
    data = encoder.argument("data", 0)
    for value in map(code.value, _way_back(code, data) if data else []):
        is_a_column = type(value) is list or (is_a(value, "Series", "ndarray") and value.ndim == 1)
        if is_a_column and not is_a(getattr(value, "dtype", None), "CategoricalDtype"):
            classes = sys.modules["pandas"].Series(value).dropna().unique().tolist()
            return set(classes) if all(type(label) in (str, int, float) for label in classes) else set()
    return set()


def _other_encoders(code: Code, classes: set[Any]) -> list[Site]:
    """Those of splits that have yet to be used. Only names of classes show that they are these labels."""
    calls = (call for written in every_call(code, "get_dummies") for call in invocations(code, written))
    are_names = all(type(label) is str for label in classes)
    return [call for call in calls if are_names and set() < _classes_given_to(code, call) <= classes]


def _with_classes(code: Code, encoder: Site, classes: list[Any]) -> list[Change]:
    data, pandas = encoder.arguments[0], code.spell("pandas")
    if is_a(code.value(data), "Series") and data.operand == data.text:  # it keeps its index
        return data.wrap("", f".astype({pandas}.CategoricalDtype({classes!r}))")
    return data.wrap(f"{pandas}.Categorical(", f", {classes!r})")
