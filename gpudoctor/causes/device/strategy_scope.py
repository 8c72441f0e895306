"""Something was made in the wrong `tf.distribute` scope."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import names
from gpudoctor.probes.layers import all_layers, weights_of
from gpudoctor.repair.code import Code
from gpudoctor.source.changes import Change, Enclose, Rerun
from gpudoctor.source.site import site_of
from gpudoctor.source.statement import Statement

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MODEL_OUTSIDE = "The model's variables were made outside the `strategy.scope()` that now uses them"
_RUN_IT = "Call the step through `strategy.run(step, args=(batch,))`, and combine its results with `strategy.reduce`."


def _examine(scene: Scene, match: Match) -> Finding | None:
    code, chosen = scene.code, _strategy(scene)
    if chosen is None or not code.unfinished or re.search("cross-replica|a replica|losses", match.text):
        return None
    name, strategy = chosen
    leading_up = _finished_statements(code)
    outside = _made_outside(scene, leading_up, strategy)
    makers = [statement for statement in leading_up if statement.usage.binds.intersection(outside)]
    again = sorted({*makers, *filter(_compiles_outside_a_scope, leading_up)})
    if not again and _is_scoped(code.unfinished[0]):
        return None
    ahead = [statement for statement in code.unfinished if _makes_variables(statement) and not _is_scoped(statement)]
    changes = [_in_scope(statement, name) for statement in [*again, *ahead]]
    where = "under another strategy than" if any(map(_is_scoped, makers)) else "outside"
    return Finding(
        f"The variables of {_owners(scene, outside)} were made {where} `{name}.scope()`",
        [f"`{name}` is a `{type(strategy).__name__}`."],
        [code.fix(f"Make them inside `{name}.scope()`", changes, grade="exact")],
        set_in=site_of(again[0]).location if again else None,
        probed=bool(outside),
    )


def _finished_statements(code: Code) -> list[Statement]:
    """Those on which the failed statement depends, without definitions."""
    statements = code.history.leading_to(code.unfinished[:1])
    return [statement for statement in statements if statement.status == "done" and not statement.is_definition]


def _made_outside(scene: Scene, statements: list[Statement], strategy: Any) -> list[str]:
    """The names that these statements bind, and whose values must be made again under the strategy."""
    bound = {name: scene.namespace.get(name) for statement in statements for name in sorted(statement.usage.binds)}
    outside = [name for name, value in bound.items() if _is_outside(value, strategy)]
    if any(is_a(bound[name], "Model", "Layer") for name in outside):
        # A graph of layers is made anew from its inputs on.
        outside += [name for name, value in bound.items() if is_a(value, "KerasTensor")]
    return outside


def _owners(scene: Scene, outside: list[str]) -> str:
    owners = [name for name in outside if not is_a(scene.namespace.get(name), "KerasTensor")]
    return names(owners) or "the model, its optimizer or a metric"


def _compiles_outside_a_scope(statement: Statement) -> bool:
    return bool(statement.usage.updates and site_of(statement).calls("compile")) and not _is_scoped(statement)


def _strategy(scene: Scene) -> tuple[str, Any] | None:
    """The one whose scope was entered last, or else the only one."""
    entered = [call.receiver.name for call in reversed(scene.code.calls("scope")) if call.receiver]
    known = {name: value for name, value in scene.namespace.items() if is_a(value, "StrategyBase") and name[0] != "_"}
    name = next((name for name in entered if name in known), next(iter(known)) if len(known) == 1 else None)
    return (name, known[name]) if name else None


def _is_outside(value: Any, strategy: Any) -> bool:
    if type(value) in (list, tuple):
        return any(_is_outside(item, strategy) for item in value[:50])
    if is_a(value, "Layer", "Metric", "Optimizer", "BaseOptimizer"):
        own = [attribute(variable, "_value", variable) for variable in _variables_of(value)]
        if not own:
            return attribute(value, "distribute_strategy") is not strategy
        return any(attribute(variable, "_distribute_strategy") is not strategy for variable in own)
    return is_a(value, "Variable") and attribute(value, "_distribute_strategy") is not strategy


def _variables_of(value: Any) -> list[Any]:
    """Read from Keras' own lists, as its `variables` asks each part inside, and those may be the user's."""
    if is_a(value, "Layer"):
        seeds = (
            generator for layer in [value, *all_layers(value)] for generator in vars(layer).get("_seed_generators", ())
        )
        return [*weights_of(value), *(attribute(seed, "state") for seed in seeds)]
    inner = (variable for metric in vars(value).get("_metrics", ()) for variable in _variables_of(metric))
    return [*vars(value).get("_variables", ()), *inner]


def _in_scope(statement: Statement, strategy: str) -> Change:
    """Put a statement under the strategy's scope. One that is there already ran before the strategy was made again."""
    scopes = site_of(statement).calls("scope")
    entered = scopes[0].receiver if scopes else None
    if entered is None:
        return Enclose(statement, f"with {strategy}.scope():")
    return Rerun(statement, on_todays_values=True) if entered.text == strategy else entered.replace(strategy)


def _makes_variables(statement: Statement) -> bool:
    return statement.status == "failed" or bool(site_of(statement).calls("compile"))


def _is_scoped(statement: Statement) -> bool:
    return bool(site_of(statement).calls("scope"))


CAUSE = Cause(
    id="device.strategy-scope",
    summary="The model, its optimizer and its metrics were not all made in the same `strategy.scope()`",
    explanation="A variable belongs to the strategy in whose scope it was made, and no other can update it.",
    check="See whether every layer, optimizer and metric is made inside one `with strategy.scope():`.",
    remedies=[
        "Build or load the model, make its optimizer and metrics, and compile it, inside `with strategy.scope():`.",
        "Make the strategy once. After running its cell again, build the model again too.",
        "In a custom loop, call the training step through `strategy.run`.",
    ],
    is_narrow=True,
    signs=[
        Sign("must only be passed a variable created in this tf.distribute", PROOF, _MODEL_OUTSIDE),
        Sign("was not created in the distribution strategy scope", PROOF, _MODEL_OUTSIDE),
        Sign("Trying to create optimizer slot variable under the scope", PROOF),
        Sign("different from the scope used for the original variable", PROOF),
        Sign("created inside a different distribution strategy scope", PROOF),
        Sign("must be created in the same distribution strategy", PROOF),
        Sign("Mixing different tf.distribute.Strategy objects", PROOF),
        Sign("Need to be inside with strategy.scope()", PROOF),
        Sign("Variable creator scope nesting error", STRONG),
        Sign("tf.distribute.Strategy scope nesting", STRONG),
        Sign(
            "cannot be called in cross-replica context",
            STRONG,
            "This step must be called through `strategy.run`",
            advice=_RUN_IT,
        ),
        Sign("is not available outside the replica context", STRONG, advice=_RUN_IT),
        Sign("Method requires being in cross-replica context", STRONG),
        Sign("merge_call called while defining a new graph or a tf.function", STRONG),
        Sign(
            "when losses are used with tf.distribute.Strategy",
            STRONG,
            "In a distributed custom loop, a loss needs `reduction` set to none or sum",
            advice='Make the loss with `reduction="none"`, and average it with `tf.nn.compute_average_loss`.',
        ),
        Sign("{Mismatching tf.distribute.Strategy objects|Must not nest tf.distribute.Strategy}", STRONG),
        Sign(
            "PerReplica object while not inside a replica",
            STRONG,
            "A per-replica value is used outside `strategy.run`",
            advice=_RUN_IT,
        ),
        Sign(
            "may only be assigned in a replica context",
            STRONG,
            "This step must be called through `strategy.run`",
            advice=_RUN_IT,
        ),
        Sign(
            "specify an aggregation method to update a",
            STRONG,
            "A mirrored variable is assigned on each replica, but was made without `aggregation`",
            advice="Make the variable with `aggregation=tf.VariableAggregation.MEAN`, or `ONLY_FIRST_REPLICA`.",
        ),
        Sign(
            "Trying to access a placeholder that is not supposed to be executed",
            STRONG,
            "A function that was traced outside the replicas runs inside them",
        ),
    ],
    examine=_examine,
)
