"""What a failed call leaves behind in a Keras model, and what must run again for a model to be made anew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import weights_of
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement


def half_built(failed: Statement, namespace: Mapping[str, object]) -> list[str]:
    """The models that got their weights in a trace that failed: those weights were never initialised."""
    return [name for name in sorted(failed.usage.receivers("fit")) if _has_empty_weights(namespace.get(name))]


def layers_of(statement: Statement, history: History, namespace: Mapping[str, object]) -> list[Statement]:
    """What made the layers of the model that a statement makes: `Model(inputs, outputs)` only collects them."""
    if not any(is_a(namespace.get(name), "Model") for name in statement.usage.binds):
        return []
    made = (other for other in history.leading_to([statement]) if not other.is_definition and not other.is_import)
    return [
        other for other in made if any(is_a(namespace.get(name), "KerasTensor", "Layer") for name in other.usage.binds)
    ]


def resets(models: list[str], namespace: Mapping[str, object], in_tracing: bool) -> Iterator[str]:
    """Code that makes models fit for use again after their `fit` has failed."""
    for name in models:
        model = namespace.get(name)
        if is_a(model, "Model") and in_tracing and attribute(model, "train_function") is not None:
            yield f"{name}.make_train_function(force=True)  # the failed trace is unusable"
        if is_a(model, "Model") and attribute(model, "_eval_data_handler") is not None:
            yield f"{name}._eval_data_handler = None  # Keras 2 would reuse the failed run's validation data"


def _has_empty_weights(model: object) -> bool:
    variables = (attribute(weight, "_value", weight) for weight in weights_of(model)) if is_a(model, "Model") else ()
    lifted = [variable for variable in variables if is_a(variable, "UnliftedInitializerVariable")]
    return any(not variable.is_initialized() for variable in lifted[:1])
