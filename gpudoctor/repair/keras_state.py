"""What a failed call leaves behind in a Keras model, and what must run again for a model to be made anew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes import backends
from gpudoctor.probes.layers import weights_of
from gpudoctor.probes.pipeline import leaves
from gpudoctor.source.history import History
from gpudoctor.source.statement import Statement

_NEW_OPTIMIZER_STATE = """\
_unused = {model}.optimizer.from_config({model}.optimizer.get_config())  # the failed trace has left its state empty
_unused.build({model}.trainable_variables)
{model}.optimizer.set_weights([variable.numpy() for variable in _unused.variables])
del _unused"""


def half_built(failed: Statement, namespace: Mapping[str, object]) -> list[str]:
    """The models that the failure has left without weights, as when they got them in a trace that failed."""
    used = sorted({name for method in ("fit", "evaluate", "predict") for name in failed.usage.receivers(method)})
    models = (name for name in used if is_a(namespace.get(name), "Model"))
    return [name for name in models if backends.active().lacks_values(weights_of(namespace[name]))]


def layers_of(statement: Statement, history: History, namespace: Mapping[str, object]) -> list[Statement]:
    """What made the layers of the model that a statement makes: `Model(inputs, outputs)` only collects them."""
    if not any(is_a(namespace.get(name), "Model") for name in statement.usage.binds):
        return []
    made = (other for other in history.leading_to([statement]) if not other.is_definition and not other.is_import)
    return [
        other for other in made if any(is_a(namespace.get(name), "KerasTensor", "Layer") for name in other.usage.binds)
    ]


def _has_guessed_its_metrics(model: object) -> bool:
    """On JAX and PyTorch, Keras settles what "accuracy" means before the loss has had a chance to refuse the labels."""
    metrics = attribute(model, "_compile_metrics")
    if backends.active().runs_tensorflow_ops or not attribute(metrics, "built"):
        return False
    is_named = any(type(each) is str for each in leaves(attribute(metrics, "_user_metrics")))
    return is_named and len(attribute(model, "outputs") or [0]) == 1


def _has_an_empty_optimizer(model: object) -> bool:
    """Up to Keras 3.13 at least, a metric that fails in the first trace does so after the optimizer is built."""
    variables = attribute(attribute(model, "optimizer"), "_variables") or []
    return backends.active().lacks_values(list(variables)) and not backends.active().lacks_values(weights_of(model))


def resets(models: list[str], namespace: Mapping[str, object], in_tracing: bool) -> Iterator[str]:
    """Code that makes models fit for use again after their `fit` has failed."""
    for name in models:
        model = namespace.get(name)
        if not is_a(model, "Model"):
            continue
        if in_tracing and attribute(model, "train_function") is not None:
            yield f"{name}.make_train_function(force=True)  # the failed trace is unusable"
        if in_tracing and _has_an_empty_optimizer(model):
            yield _NEW_OPTIMIZER_STATE.format(model=name)
        if _has_guessed_its_metrics(model):
            yield f"{name}._compile_metrics.built = False  # Keras has chosen them for the labels that failed"
        if attribute(model, "_eval_data_handler") is not None:
            yield f"{name}._eval_data_handler = None  # Keras 2 would reuse the failed run's validation data"
