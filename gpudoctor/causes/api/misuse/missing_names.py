"""What exists in place of a history's key, or of the name of a loss or its like, that does not."""

from __future__ import annotations

from dataclasses import replace

from gpudoctor.causes.api.shared.history import history_keys, readings
from gpudoctor.causes.api.shared.identifiers import identifiers, known_identifiers
from gpudoctor.causes.api.shared.modernise import modernise
from gpudoctor.causes.api.shared.uses import Uses
from gpudoctor.causes.cause import Finding
from gpudoctor.core.wording import names
from gpudoctor.probes.library import nearest


def missing_history_key(uses: Uses, key: str) -> Finding | None:
    holder = next((site for site, _ in readings(uses) if uses.is_failing(site) and history_keys(uses, site)), None)
    keys = history_keys(uses, holder) if holder else []
    if holder is None or key in keys:
        return None
    headline = f"`{holder.text}` has no `{key}`: its keys are {names(keys, most=10)}"
    if changed := modernise(uses, "Use the keys that it has"):
        return replace(changed, headline=headline)
    if not key.startswith("val_") or any(logged.startswith("val_") for logged in keys):
        return Finding(headline, ["Only the `metrics` given to `compile` are recorded."], probed=True)
    fits = uses.code.calls_anywhere("fit")
    if fits and "validation_" in fits[-1].text:
        return None  # it had validation data, which gave no batch
    return Finding(headline, ["`fit` had no `validation_data` or `validation_split`."], probed=True)


def nearest_identifier(uses: Uses, name: str) -> Finding | None:
    for site, family in identifiers(uses):
        if uses.code.value(site) == name:
            near = nearest(name, known_identifiers(family))
            evidence = f"The nearest that exist: {names(near)}." if near else f"`keras.{family}` has nothing like it."
            return Finding(evidence=[evidence], set_in=uses.code.origin(site).location, probed=True)
    return None
