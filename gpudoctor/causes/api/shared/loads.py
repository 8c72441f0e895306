"""Propose changes to loads that lack the code, the permission or the loader that their files need."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gpudoctor.causes.api.shared.networks import Network, fits
from gpudoctor.causes.api.shared.paths import form_of
from gpudoctor.causes.api.shared.reused_optimizers import BUILT_FOR_OTHERS, with_own_copy
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.core.objects import LIBRARIES, is_a, package_of
from gpudoctor.core.wording import names
from gpudoctor.probes.library import is_library_object, is_subclass, keras_name, public_names, runs_keras3
from gpudoctor.probes.saved_models import Endpoint, endpoints, functions_in, lambda_may_use, named_objects, saved_config
from gpudoctor.scan.old_models import layers_in
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.site import Site

LOADERS = ("load_model", "model_from_json")
SHARES_MODULES = "makes the lambda's modules visible to all code in this kernel"
# Keras 3 writes these into an H5 file, and most of its releases cannot read them back.
_SHORT_LOSSES = ("mse", "mae", "mape", "msle", "kld", "bce", "MSE", "MAE")
_UNLISTED = ("mean_squared_error", "mean_absolute_error", "mean_absolute_percentage_error", "kl_divergence")
_H5 = (".h5", ".hdf5")
_MOST_FILES = 10


class Load:
    """A call that makes a model from a file, with what that file holds."""

    def __init__(self, uses: Uses, call: Site) -> None:
        self.uses, self.call = uses, call
        self.has_failed = call == uses.code.failing_call(*LOADERS)

    @cached_property
    def paths(self) -> list[str]:
        """The files that it opens and that exist already."""
        code, argument = self.uses.code, self.call.argument("filepath", 0)
        if argument is None or self.call.callee != "load_model":
            return []
        opened = [path_in(path) for path in self.uses.scene.locals_named("filepath") if self.has_failed]
        patterns = [listing.positional[0] for listing in code.upstream(argument, "glob") if listing.positional]
        written = [site for pattern in patterns or [argument] for site in self.uses.in_each_call(pattern)]
        candidates = [*opened, *(path for site in written for path in form_of(code, site).files)]
        return [path for path in dict.fromkeys(candidates) if path and Path(path).is_file()][:_MOST_FILES]

    @cached_property
    def _configs(self) -> list[tuple[Any, Any]]:
        return [config for path in self.paths if (config := saved_config(Path(path)))[0] is not None]

    @property
    def layers(self) -> list[Any]:
        return [layers for layers, _ in self._configs]

    @property
    def training(self) -> list[Any]:
        compiles = self.uses.value(self.call.argument("compile", 2)) is not False
        return [training for _, training in self._configs if training and (compiles or self.must_compile)]

    @cached_property
    def must_compile(self) -> bool:
        """Whether its model has failed for the lack of the settings that `compile=False` left out."""
        failed = self.uses.code.failing_call("evaluate", "fit")
        is_uncompiled = failed and "compile" in self.call.keywords and self.uses.error_says("must {call |}compile")
        return bool(failed and is_uncompiled and Network(self.uses, failed.func.holder).maker == self.call)

    @property
    def is_h5(self) -> bool:
        return any(path.endswith(_H5) for path in self.paths)

    @cached_property
    def missing(self) -> str:
        """The name that the error asks for, if this load is what lacked it."""
        name = self.uses.complaint.name if self.uses.complaint and not self.uses.complaint.owner else ""
        return name if self.has_failed or name in named_objects(self.training) else ""

    @cached_property
    def known(self) -> set[object]:
        """The names that it is given already, or that are registered."""
        argument = self.call.argument("custom_objects", 1)
        passed = self.uses.value(argument)
        written = self.uses.code.origin(argument).entries if argument else ()
        registered = {str(key).rpartition(">")[2] for key in keras_name("utils.get_custom_objects")()}
        return {*(passed if type(passed) is dict else ()), *written, *(registered - {self.missing})}

    @cached_property
    def objects(self) -> dict[str, str]:
        """The code for each of the user's objects that it needs, by the name that the file has for it."""
        wanted = [self.missing, *named_objects([self.layers, self.training])]
        texts = {name: _code_for(self.uses, name) for name in dict.fromkeys(filter(str.isidentifier, wanted))}
        for name in self._short_losses():
            texts[name] = texts.get(name) or repr(name)
        if not self._configs:
            for name in _in_the_source(self.uses):
                texts[name] = texts.get(name) or name
        return {name: text for name, text in texts.items() if text}

    def _short_losses(self) -> list[str]:
        """The names such as "mse" in an H5 file that Keras 3 must be given."""
        if not (self.is_h5 and runs_keras3()):
            return []
        is_refused = self.uses.error_says(*(f"keras.metrics.{name} because" for name in _SHORT_LOSSES))
        with_metrics = self.missing in _SHORT_LOSSES and not is_refused
        settings = self.training if with_metrics else [training.get("loss") for training in self.training]
        return [name for name in named_objects(settings) if name in _SHORT_LOSSES]


def propose_for_custom_objects(uses: Uses) -> Iterator[Proposal]:
    to_come = uses.calls(*LOADERS)
    for load in (Load(uses, call) for call in uses.calls_so_far(*LOADERS) if not uses.code.definition(call.func)):
        is_scoped = any("object_scope" in around.text.partition("\n")[0] for around in load.call.ancestors())
        if load.missing or load.has_failed or load.must_compile or (load.call in to_come and not is_scoped):
            for rule in (_propose_for_objects, _propose_for_lambdas, _propose_for_compiling):
                yield from rule(uses, load)


def _propose_for_objects(uses: Uses, load: Load) -> Iterator[Proposal]:
    call, is_named = load.call, bool(load.missing)
    lacking = {name: text for name, text in load.objects.items() if name not in load.known}
    if unsaved := [setting for name in lacking for setting in _unsaved_settings(uses, load, name)]:
        consequence = f"the file does not hold {names(unsaved)}, so the loaded model gets the default"
        matters = bool(uses.calls("fit", "evaluate")) or not set(lacking).isdisjoint(named_objects(load.layers))
        yield Proposal(call, unsaved[0], "its default", [], consequence, is_precaution=True, is_guess=matters)
    signatures = [change for text in load.objects.values() for change in _with_kwargs(uses, text)]
    if lacking or (signatures and load.has_failed):
        old, new = f"{call.callee} without {', '.join(lacking or load.objects)}", "custom_objects="
        is_precaution = bool(lacking) and set(lacking) <= set(_SHORT_LOSSES) and not is_named
        yield Proposal(call, old, new, [*_passed(call, lacking), *signatures], "", is_named, is_precaution)


def _propose_for_lambdas(uses: Uses, load: Load) -> Iterator[Proposal]:
    call, namespace = load.call, uses.scene.namespace
    has_a_lambda = "__lambda__" in named_objects(load.layers) and not load.is_h5
    is_refused = load.has_failed and uses.error_says("Requested the deserialization")
    if is_refused or (has_a_lambda and load.has_failed and not call.argument("safe_mode")):
        trust = "runs the Python code stored in the file, so use it only on a file that you trust"
        yield Proposal(call, "safe_mode=True", "safe_mode=False", [call.set_argument("safe_mode", "False")], trust)
        modules = [name for name, value in namespace.items() if is_a(value, "module")]
        if used := [name for name in modules if lambda_may_use(load.layers, name)]:
            yield Proposal(call, "the lambda's imports", "builtins", shared_with_lambdas(used), SHARES_MODULES)


def _propose_for_compiling(uses: Uses, load: Load) -> Iterator[Proposal]:
    call = load.call
    built_in = {*public_names(keras_name("losses")), *public_names(keras_name("metrics")), *_UNLISTED, *_SHORT_LOSSES}
    lost = sorted({load.missing, *functions_in(load.training)} - {"", *load.objects, *built_in, *load.known})
    if lost and load.has_failed and load.layers and set(lost).isdisjoint(named_objects(load.layers)):
        consequence = f"leaves out {names(lost)}, so `fit` and `evaluate` need a new `compile`"
        yield Proposal(call, "compile=True", "compile=False", [call.set_argument("compile", "False", 2)], consequence)
    elif load.must_compile and load.training and not lost:
        consequence = "takes the loss, metrics and optimizer from the file"
        yield Proposal(call, "compile=False", "compile=True", [call.set_argument("compile", "True")], consequence, True)


def _unsaved_settings(uses: Uses, load: Load, name: str) -> list[str]:
    """The arguments with which the notebook makes a class, and which its `get_config` has left out of the file."""
    owner = uses.code.binding(name)
    init = owner.method("__init__") if owner and not owner.method("from_config") else None
    saved = [config for kind, config in layers_in([load.layers, load.training]) if kind.rpartition(">")[2] == name]
    if init is None or not saved:
        return []
    calls = uses.code.calls_anywhere(name)
    passed = [key for index, key in enumerate(init.parameters) if any(call.argument(key, index) for call in calls)]
    return [f"{name}({key}=)" for key in passed if not any(key in config for config in saved)]


def propose_for_loaded_optimizers(uses: Uses) -> Iterator[Proposal]:
    """Keras 3 builds the optimizer from an H5 file for the wrong variables, so that `fit` refuses it."""
    if not runs_keras3() or uses.error_says(*BUILT_FOR_OTHERS):
        return
    for fit, network in fits(uses):
        call = network.maker
        if call and call.target and call.callee == "load_model" and not network.compile:
            load, is_to_come = Load(uses, call), call in uses.calls("load_model")
            has_stepped = any(call.statement < other.statement < fit.statement for other in uses.code.calls("fit"))
            if load.is_h5 and load.training and not has_stepped:
                model, insert = (call.target, call.follow) if is_to_come else (network.site, fit.precede)
                yield replace(with_own_copy(model, insert), is_precaution=True)


def shared_with_lambdas(modules: list[str]) -> list[Change]:
    lines = "".join(f"\nbuiltins.{name} = {name}" for name in modules)
    return [Insert(f"import builtins  # a loaded lambda sees no other names{lines}", first=True)] if modules else []


def _code_for(uses: Uses, name: str) -> str | None:
    """An expression for the user's class or function of this name."""
    if variable := _variable_for(uses, name):
        return variable
    defined_ahead = any(site.defines == name and not site.parent for site in uses.each(ast.FunctionDef, ast.ClassDef))
    return name if defined_ahead and name not in uses.scene.namespace else _factory_call(uses, name)


def _variable_for(uses: Uses, name: str) -> str | None:
    for variable, value in sorted(uses.scene.namespace.items(), key=lambda item: item[0] != name):
        if is_a(value, "type", "function") and not variable.startswith("_"):
            is_class = is_a(value, "type")
            own_name = type.__getattribute__(value, "__name__") if is_class else value.__name__
            is_the_users = package_of(value) not in LIBRARIES and (not is_class or is_library_object(value))
            if name in (variable, own_name) and is_the_users:
                return variable
    return None


def _factory_call(uses: Uses, name: str) -> str | None:
    """`focal(2.0)` for the function that `focal` defines and returns, if the notebook calls it in one way only."""
    code = uses.code
    statements = code.history.mentioning(f"def {name}(")
    outer = (statement.node for statement in statements if f" def {name}(" in statement.text)  # it is indented there
    factory = next((node.name for node in outer if isinstance(node, ast.FunctionDef)), None)
    calls = code.calls_anywhere(factory) if factory else []
    written = {call.text for call in calls if not call.function or not call.walk(ast.Name)[1:]}
    return written.pop() if len(written) == 1 else None


def _in_the_source(uses: Uses) -> Iterator[str]:
    """The user's classes and functions in the models that the cell has yet to save."""
    for call in uses.calls("save", "to_json", "fit"):
        network = Network(uses, call.func.holder)
        for definition in [*_own_scores(uses, network), *_own_layers(uses, network)]:
            if definition.defines and not definition.parent and not definition.statement.cell.written_file:
                yield definition.defines


def _own_scores(uses: Uses, network: Network) -> Iterator[Site]:
    """The definitions of its losses and metrics."""
    if network.compile is None:
        return
    for setting in filter(None, [network.compile.argument("loss", 1), network.compile.argument("metrics")]):
        scores = uses.code.origin(setting).items or [setting]
        yield from filter(None, map(uses.code.definition, scores))


def _own_layers(uses: Uses, network: Network) -> Iterator[Site]:
    """The `class` statements of its layers."""
    for part in uses.code.upstream(network.site):
        definition = uses.code.definition(part.func) if part.callee and uses.is_of(part, "Layer") else None
        if definition and isinstance(definition.node, ast.ClassDef):
            yield definition


def _passed(load: Site, objects: dict[str, str]) -> list[Change]:
    argument = load.argument("custom_objects", 1)
    entries = ", ".join(f"{name!r}: {text}" for name, text in objects.items())
    if not entries:
        return []
    if argument and isinstance(argument.node, ast.Dict):
        return [argument.replace_within(1, 1, f"{entries}, " if argument.node.keys else entries)]
    if argument and argument.text != "None":
        return [argument.replace(f"{{{entries}, **{argument.operand}}}")]
    return [load.set_argument("custom_objects", f"{{{entries}}}", 1)]


def _with_kwargs(uses: Uses, name: str) -> list[Change]:
    """Let a class take `**kwargs` and pass them on: Keras gives it `name`, `dtype` and the like when it loads it."""
    init = _init_that_keras_calls(uses, name)
    if init is None or not isinstance(init.node, ast.FunctionDef):
        return []
    arguments, super_calls = init.node.args, init.calls("__init__")
    if arguments.kwarg or arguments.kwonlyargs or arguments.vararg or len(super_calls) != 1:
        return []
    super_call = super_calls[0]
    if super_call.positional or not set(super_call.keywords) <= set(init.parameters):  # it would get `name` twice
        return []
    last = arguments.defaults[-1] if arguments.defaults else arguments.args[-1]
    end = init.statement.cell.span(last)[1]  # type: ignore[arg-type]
    if super_call.arguments:
        passed_on = super_call.arguments[-1].wrap("", ", **kwargs")
    else:
        passed_on = [super_call.replace(super_call.text[:-1] + "**kwargs)")]
    return [Replace(init.statement, end, end, ", **kwargs", init.location), *passed_on]


def _init_that_keras_calls(uses: Uses, name: str) -> Site | None:
    """The `__init__` of the user's layer, loss or metric, unless that has a `from_config` of its own."""
    owner = uses.code.binding(name) or next((site for site in uses.each(ast.ClassDef) if site.defines == name), None)
    if owner is None or not isinstance(owner.node, ast.ClassDef) or owner.method("from_config"):
        return None
    return owner.method("__init__") if is_subclass(uses.base_of(owner), "Layer", "Loss", "Metric") else None


def propose_for_saved_models(uses: Uses) -> Iterator[Proposal]:
    """A SavedModel becomes the one layer of a model, which predicts as the old one did."""
    for call in uses.calls("load_model") if runs_keras3() else ():
        argument = call.argument("filepath", 0)
        path = path_in(uses.code.value(argument))
        endpoint = min(endpoints(Path(path)), key=_preference, default=None) if path else None
        if argument and endpoint and len(endpoint.inputs) == 1:
            model = _model_around(uses, argument, endpoint)
            limits = "the model predicts, but has no inner layers, loss or optimizer"
            yield Proposal(call, "load_model", "TFSMLayer", [call.replace(model)], limits)


def _preference(endpoint: Endpoint) -> tuple[bool, bool]:
    return endpoint.name != "serve", endpoint.name != "serving_default"


def _model_around(uses: Uses, path: Site, endpoint: Endpoint) -> str:
    spell = uses.code.spell
    [(shape, dtype)] = endpoint.inputs.values()
    layers = [
        f"{spell('keras.Input')}({shape[1:]}, dtype={dtype!r})",
        f"{spell('keras.layers.TFSMLayer')}({path.text}, call_endpoint={endpoint.name!r})",
    ]
    if endpoint.name != "serve" and len(endpoint.outputs) == 1:  # a signature gives a dict
        layers.append(f"{spell('keras.layers.Lambda')}(lambda outputs: outputs[{endpoint.outputs[0]!r}])")
    return f"{spell('keras.Sequential')}([\n" + "".join(f"    {layer},\n" for layer in layers) + "])"
