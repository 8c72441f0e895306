"""Which statements must run again for a Keras model to be made anew."""

from __future__ import annotations

from collections.abc import Mapping

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import weights_of
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement


def half_built(history: History, namespace: Mapping[str, object], failed: Statement) -> list[Statement]:
    """What made the models that got their weights in a trace that failed: those weights were never initialised."""
    names = (name for name in sorted(failed.usage.receivers("fit")) if _has_empty_weights(namespace.get(name)))
    return list(filter(None, (history.binding(name, failed) for name in names)))


def layers_of(statement: Statement, history: History, namespace: Mapping[str, object]) -> list[Statement]:
    """What made the layers of the model that a statement makes: `Model(inputs, outputs)` only collects them."""
    if not any(is_a(namespace.get(name), "Model") for name in statement.usage.binds):
        return []
    made = (it for it in history.leading_to([statement]) if not it.is_definition and not it.is_import)
    return [it for it in made if any(is_a(namespace.get(name), "KerasTensor", "Layer") for name in it.usage.binds)]


def _has_empty_weights(model: object) -> bool:
    variables = (attribute(it, "_value", it) for it in weights_of(model)) if is_a(model, "Model") else ()
    lifted = [it for it in variables if is_a(it, "UnliftedInitializerVariable")]
    return any(not it.is_initialized() for it in lifted[:1])
