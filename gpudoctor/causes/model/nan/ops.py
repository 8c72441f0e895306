"""NaN or infinity that the model or the loss makes from clean data."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes import backends
from gpudoctor.probes.layers import activation_of, path_to_output
from gpudoctor.repair.code import Code
from gpudoctor.scene.heads import compile_call
from gpudoctor.source.changes import Change, Insert, Prepare, Rerun
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_RISKS = {"log": "0 and below", "log1p": "-1 and below", "sqrt": "0 and below", "exp": "large values"}
_GUARDS = ("clip", "clip_by_value", "maximum", "epsilon", "softplus")
_SUMS = ("reduce_sum", "sum", "reduce_mean", "mean", "norm", "reduce_std", "std")
_HIGH_RATE = 0.5
_UNCLIPPED = "The gradients are not clipped, so unscaled data can make training diverge."


@dataclass(frozen=True)
class Risk:
    op: Site
    operand: Site
    danger: str  # the values of the operand that give NaN or infinity


def find_first_bad_op(scene: Scene, restart: list[Change]) -> Fix | None:
    """Do the work again from sound weights, with a check after each op. Whatever is traced already lacks the checks."""
    code, (module, on, off) = scene.code, backends.active().nan_check
    checks = Prepare(
        f"{code.spell(module)}.{on}  # stops at the first op that gives NaN or infinity, and names its line",
        afterwards=f"{code.spell(module)}.{off}",
    )
    definitions = code.history.reach(code.unfinished[0]).definitions if code.unfinished else []
    traced = [
        statement
        for statement in definitions
        if any(inner.tracing_decorators for inner in site_of(statement).walk(ast.FunctionDef))
    ]
    models = [
        name
        for model in scene.models
        if attribute(model, "train_function") is not None and (name := code.name_of(model))
    ]
    retraced = [
        Insert(f"{name}.jit_compile = False\n{name}.make_train_function(force=True)")
        for name in models
        if code.unfinished and name not in code.unfinished[0].usage.binds
    ]
    consequences = ["runs the work again, more slowly, and then puts your variables back"]
    changes = [checks, *restart, *map(Rerun, traced), *retraced]
    changes += _without_xla(scene)
    return code.fix("Find the first op that gives NaN", changes, consequences=consequences, kind="investigate")


def _without_xla(scene: Scene) -> list[Change]:
    """XLA cannot compile the checks. A model that is made again, as in a helper, would turn it back on."""
    code = scene.code
    compiled = [compile_call(code, model) for model in scene.models if attribute(model, "jit_compile") is True]
    asked = [call for call in code.calls("function") if code.value(call.argument("jit_compile")) is True]
    return [call.set_argument("jit_compile", "False") for call in dict.fromkeys([*compiled, *asked]) if call]


def risky_ops(code: Code) -> list[Risk]:
    """Each unguarded `log`, `sqrt`, `exp` or division by a sum in the user's tensor code."""
    risks = dict.fromkeys(_risk_at(call) for call in code.calls())
    return [risk for risk in risks if risk and not _is_guarded(code, risk.operand)]


def _risk_at(call: Site) -> Risk | None:
    operand = call.argument("x", 0)
    if call.callee in _RISKS and operand and not call.text.startswith(("np.", "numpy.", "math.")):
        return Risk(call, operand, _RISKS[call.callee])
    if call.callee not in _SUMS or not call.function:
        return None
    divisions = (around for around in call.ancestors() if isinstance(getattr(around.node, "op", None), ast.Div))
    quotient = next(divisions, None)
    if quotient is None or not isinstance(quotient.node, ast.BinOp):
        return None
    divisor = quotient.at(quotient.node.right)
    return Risk(quotient, divisor, "a divisor of 0") if call in divisor.walk() else None


def guard(scene: Scene, risks: list[Risk], restart: list[Change]) -> Fix | None:
    """Add an epsilon, but only where the operand cannot be negative: there it changes nothing else."""
    code = scene.code
    path = path_to_output(scene.model) if scene.model is not None else []
    is_bounded = bool(path) and activation_of(path[-1]) in ("sigmoid", "softmax", "relu")

    def cannot_be_negative(operand: Site) -> bool:
        powers = any(isinstance(getattr(part.node, "op", None), ast.Pow) for part in operand.walk())
        return is_bounded or powers or bool(code.upstream(operand, "square", "abs", "softmax", "sigmoid", "norm"))

    changes = []
    for risk in risks:
        if not risk.op.callee:  # a division
            changes += risk.operand.wrap("(", " + 1e-7)")
        elif risk.op.callee in ("log", "sqrt") and cannot_be_negative(risk.operand):
            changes += risk.operand.wrap("", " + 1e-7")
        else:
            return None
    return code.fix("Keep these ops away from 0 and run again", changes, restart) if changes else None


def calm_the_optimizer(scene: Scene, restart: list[Change]) -> tuple[str, Fix | None]:
    """What is known about the learning rate, and a fix for training that has diverged."""
    code = scene.code
    optimizers = [
        attribute(scene.model, "optimizer"),
        *(optimizer for _, optimizer in scene.involved("Optimizer", "OptimizerV2")),
    ]
    kinds = [type(optimizer).__name__ for optimizer in optimizers if is_a(optimizer, "Optimizer", "OptimizerV2")]
    calls = code.calls(*kinds) if kinds else []
    if not calls:
        fix = _clip_a_named_optimizer(scene, kinds[0], restart) if kinds else None
        return _UNCLIPPED if fix else "", fix
    rate = calls[-1].argument("learning_rate", 0)
    value = code.value(rate)
    if rate and type(value) in (int, float) and value >= _HIGH_RATE:
        lower = 0.01 if calls[-1].callee == "SGD" else 0.001
        fix = code.fix(f"Lower the learning rate to {lower}", code.origin(rate).replace(str(lower)), restart)
        return f"The learning rate, {value}, is very high.", fix
    if any(calls[-1].argument(keyword) for keyword in ("clipnorm", "clipvalue", "global_clipnorm")):
        return "", None
    fix = code.fix("Clip the gradients and train again", calls[-1].set_argument("clipnorm", "1.0"), restart)
    return _UNCLIPPED, fix


def _clip_a_named_optimizer(scene: Scene, kind: str, restart: list[Change]) -> Fix | None:
    """`compile` makes the optimizer from its name, or takes its default."""
    code = scene.code
    compiled = compile_call(code, scene.model)
    optimizer = compiled and compiled.argument("optimizer", 0)
    if compiled is None or "LossScale" in kind or (optimizer and type(code.value(optimizer)) is not str):
        return None
    clipped = f"{code.spell(f'keras.optimizers.{kind}')}(clipnorm=1.0)"
    change = optimizer.replace(clipped) if optimizer else compiled.set_argument("optimizer", clipped)
    return code.fix("Clip the gradients and train again", change, restart)


def _is_guarded(code: Code, operand: Site) -> bool:
    origin = code.origin(operand)
    if isinstance(node := origin.node, ast.BinOp) and isinstance(node.op, ast.Add):
        terms = [code.value(origin.at(side)) for side in (node.left, node.right)]
        if any(type(term) in (int, float) and term > 0 for term in terms):
            return True
    return (code.value(operand) is not None and not operand.name) or bool(code.upstream(operand, *_GUARDS))
