"""`load_model` is given a file of weights alone, so the model must be made in code, as the saved one was."""

from __future__ import annotations

import ast
import os
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.shared.saving_call import builder_call_again, saved_models
from gpudoctor.causes.model.shared.weights_files import sample_ahead, suits
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import is_a
from gpudoctor.probes.saved_weights import SavedWeights
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import arguments_text, every_call, is_local
from gpudoctor.source.site import Site
from gpudoctor.source.trace import assigned_to

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_OWN_SCOPES = ast.Lambda | ast.ListComp | ast.DictComp | ast.SetComp | ast.GeneratorExp | ast.IfExp | ast.BoolOp


def only_weights(scene: Scene, load: Site, path: str, saved: SavedWeights) -> Finding:
    savers = saved_models(scene.code, path)
    fix = _as_the_saver_was_built(scene.code, load, savers) or _like_a_live_model(scene, load, savers, saved)
    headline = f"`{os.path.basename(path)}` holds weights but no layers, so `load_model` cannot build a model from it"
    return Finding(headline, fixes=[fix], set_in=load.location, probed=True)


def _as_the_saver_was_built(code: Code, load: Site, savers: list[Site]) -> Fix | None:
    calls = {builder_call_again(code, saver, load) for saver in savers}
    if len(calls) != 1 or not all(calls):
        return None
    made_by = code.origin(savers[0])
    sample = None if _declares_its_input(code, made_by) else sample_ahead(code)
    if not _makes_a_new_model(code, made_by) or not (sample or _declares_its_input(code, made_by)):
        return None
    title = "Build the model as the saved one was built and load the weights into it"
    return _load_into(code, title, load, calls.pop(), made_by, sample)


def _like_a_live_model(scene: Scene, load: Site, savers: list[Site], saved: SavedWeights) -> Fix | None:
    """The one that wrote the file, if the notebook shows that. Weights alone do not tell two activations apart."""
    code = scene.code
    models = _suitable_models(scene, saved)
    if not models:
        return None
    origins = [code.origin(saver) for saver in savers[:1]]
    writers = [name for name in models if _maker_of(code, name) in origins]
    name = (writers or list(models))[-1]
    made_by = _maker_of(code, name)
    anew = _built_again(code, made_by, load) or f"{code.spell('keras.models.clone_model')}({name})"
    is_clear = writers or (not savers and len(set(map(id, models.values()))) == 1)
    title = f"Build a model like `{name}` and load the weights into it"
    return _load_into(code, title, load, anew, made_by, grade="likely" if is_clear else "guess")


def _suitable_models(scene: Scene, saved: SavedWeights) -> dict[str, Any]:
    return {
        name: value
        for name, value in scene.namespace.items()
        if not name.startswith("_") and is_a(value, "Sequential", "Functional") and suits(value, saved)
    }


def _built_again(code: Code, made_by: Site | None, load: Site) -> str:
    is_repeatable = made_by and _makes_a_new_model(code, made_by) and _declares_its_input(code, made_by)
    return builder_call_again(code, made_by, load) if made_by and is_repeatable else ""


def _maker_of(code: Code, name: str) -> Site | None:
    binding = code.binding(name)
    value = binding and assigned_to(binding, name)
    return value and code.origin(value)


def _makes_a_new_model(code: Code, call: Site) -> bool:
    """A builder that uses a live layer would have its weights overwritten, and one that trains would train again."""
    uses_a_live_layer = any(_is_a_global_layer(code, part) for part in code.upstream(call) if part.name)
    return not uses_a_live_layer and not code.upstream(call, "fit", "save", "save_weights", "load_weights")


def _is_a_global_layer(code: Code, name: Site) -> bool:
    held: Any = None if is_local(name.text, name) else code.value(name)
    members = held if type(held) in (list, tuple) else [held]
    return any(is_a(member, "Layer", "KerasTensor") for member in members)


def _declares_its_input(code: Code, call: Site) -> bool:
    """Any other model has no weights until its first call."""
    builder = code.definition(call.func)
    if builder is None or isinstance(builder.node, ast.ClassDef):
        return False
    return any(
        part.callee in ("Input", "InputLayer", "Model") or part.argument("input_shape") or part.argument("input_dim")
        for part in code.upstream(call)
    )


def _load_into(
    code: Code,
    title: str,
    load: Site,
    anew: str,
    made_by: Site | None,
    sample: str | None = None,
    grade: Grade = "likely",
) -> Fix | None:
    filepath, target = load.argument("filepath", 0), load.target
    if filepath is None or any(isinstance(around.node, _OWN_SCOPES) for around in load.ancestors()):
        return None
    name = target.text if target else code.new_name("restored")
    lines = [f"{name} = {anew}", *([f"{name}({sample})  # makes the weights"] if sample else [])]
    lines.append(f"{name}.load_weights({filepath.text})")
    wants_it_compiled = code.value(load.argument("compile", 2)) is not False
    if made_by and wants_it_compiled and (arguments := _compiled_with(code, made_by, "clone_model(" in anew)):
        lines.append(f"{name}.compile({arguments})")
    text = "\n".join(lines)
    changes = [load.parent.replace(text)] if target and load.parent else [load.precede(text), load.replace(name)]
    return code.fix(title, changes, grade=grade)


def _last_compile(code: Code, made_by: Site, is_cloned: bool) -> Site | None:
    """One inside the builder counts only for a clone, as the builder makes it again."""
    calls = [call for call in every_call(code, "compile") if call.receiver and call.statement.status == "done"]
    own = [call for call in calls if code.origin(call.func.holder) == made_by]
    if is_cloned and not own:
        own = code.upstream(made_by, "compile")
    return max(own, key=lambda call: call.statement, default=None)


def _compiled_with(code: Code, made_by: Site, is_cloned: bool) -> str:
    """The arguments of the model's last `compile`, with an optimizer of its own. Empty if none are needed or known."""
    call = _last_compile(code, made_by, is_cloned)
    if call is None:
        return ""
    names = (name for argument in call.arguments for name in argument.walk(ast.Name))
    if None in call.keywords or any(is_local(name.text, name) for name in names):
        return ""
    texts = {argument: argument.text for argument in call.arguments}
    optimizer = call.argument("optimizer", 0)
    if optimizer and is_a(code.value(optimizer), "Optimizer", "BaseOptimizer", "_BaseOptimizer", "OptimizerV2"):
        texts[optimizer] = f"type({optimizer.text}).from_config({optimizer.text}.get_config())"
    return arguments_text(call, texts)
