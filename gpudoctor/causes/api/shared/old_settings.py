"""Propose to load a copy of a saved model, without the idle settings that this Keras no longer takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpudoctor.causes.api.shared.loads import Load
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.parse import Report
from gpudoctor.probes.library import keras_name, parameters, runs_keras3
from gpudoctor.scan.old_models import layers_in
from gpudoctor.source.changes import Insert

_REFUSAL = re.compile(r"(?:keyword arguments?(?: passed to \w+| not understood)?)[:,' ]*([\[{'].*|\w+)", re.I)
# Settings that change nothing while they have this value.
_IDLE = {
    **dict.fromkeys(("time_major", "renorm", "ragged", "optional", "synchronized"), False),
    **dict.fromkeys(("kernel_regularizer", "kernel_constraint", "quantization_config", "renorm_clipping"), None),
    "groups": 1,
}
# Settings that change nothing in a model whose weights are loaded.
_SPENT = ("kernel_initializer", "query_shape", "key_shape", "value_shape", "input_length", "renorm_momentum")
_ALWAYS_REFUSED = ("groups", "time_major")


@dataclass(frozen=True)
class OldSetting:
    layer: str  # its class
    name: str
    value: Any

    @property
    def is_idle(self) -> bool:
        return self.name in _SPENT or self.value is None or (self.name in _IDLE and self.value == _IDLE[self.name])


def refused_settings(report: Report) -> list[str]:
    """The keywords that the error says are not understood."""
    refusal = _REFUSAL.search(report.text)
    if refusal is None:
        return []
    as_keys = re.findall(r"(?:^\{|, )'(\w+)':", re.sub(r"(?<=.)\{[^{}]*\}", "", refusal[1]))
    return as_keys or re.findall(r"\w+", refusal[1])[:1]


def old_settings(load: Load) -> list[OldSetting]:
    """The settings in a file that its layers' classes do not take. The error names only the first."""
    suspects = {*refused_settings(load.uses.scene.report), *_IDLE, *_SPENT}
    settings = []
    for kind, config in layers_in(load.layers):
        built_in = keras_name(f"layers.{kind}")
        unknown = suspects.intersection(config) - set(parameters(built_in)[0]) if built_in else set()
        settings += [OldSetting(kind, name, value) for name, value in config.items() if name in unknown]
    return settings


def by_layer(settings: list[OldSetting]) -> dict[str, list[str]]:
    """Their names, by the class of their layer."""
    grouped: dict[str, set[str]] = {}
    for setting in settings:
        grouped.setdefault(setting.layer, set()).add(setting.name)
    return {layer: sorted(names) for layer, names in grouped.items()}


def propose_for_old_settings(uses: Uses) -> Iterator[Proposal]:
    refused = refused_settings(uses.scene.report)
    for call in uses.calls("load_model") if runs_keras3() else ():
        load, path = Load(uses, call), call.argument("filepath", 0)
        settings = old_settings(load)
        # Keras itself passes over some of the others.
        fatal = [setting for setting in settings if setting.name in refused or setting.name in _ALWAYS_REFUSED]
        are_idle = all(setting.is_idle for setting in settings)
        if path and path.callee != "without_settings" and fatal and are_idle:
            helper = Insert("from gpudoctor.scan.old_models import without_settings", first=True)
            changes = [helper, *path.wrap("without_settings(", f", {by_layer(settings)!r})")]
            consequence = "writes a copy to the temporary folder; the original stays as it is"
            for name in dict.fromkeys(setting.name for setting in fatal):
                yield Proposal(call, f"{name}= in the file", "", changes, consequence)
