"""The library objects that the user's expressions stand for, and a proposal for one use of them."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.api.shared.complaint import Complaint
from gpudoctor.causes.api.shared.homes import new_home, star_home
from gpudoctor.causes.shared.outdated import public_name
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import (
    is_library_module,
    is_subclass,
    keras_name,
    look_up,
    member,
    module_name,
    public_names,
)
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

FITS = ("fit", "fit_generator")
OPTIMIZERS = ("Optimizer", "BaseOptimizer")
LAMBDA_SHAPE = "could not automatically infer the shape of the Lambda"
DATASET_STEPS = ("map", "batch", "shuffle", "repeat", "cache", "prefetch", "take", "skip", "filter", "padded_batch")
_DEEPEST_HELPER = 4
_ONLY_ON_MODELS = ("fit_generator", "predict_generator", "evaluate_generator", "predict_classes", "train_on_batch")


@dataclass(frozen=True)
class Proposal:
    """The changes for one outdated or misspelt use. `old` and `new` are what the card says of them."""

    site: Site
    old: str
    new: str  # empty if it is only removed
    changes: Sequence[Change]
    consequence: str = ""
    ran_earlier: bool = False  # it explains the failure, though its own statement succeeded
    is_precaution: bool = False  # harmless, and needed only if other changes make its statement run again
    is_guess: bool = False  # made only where the error points at it
    headline: str = ""  # for the card, if this is what failed

    def __str__(self) -> str:
        return f"`{self.old}` → `{self.new}`" if self.new else f"`{self.old}` is dropped"


class Uses:
    """The code that is still to run. Its later lines may use names that have no value yet."""

    def __init__(self, scene: Scene, complaint: Complaint | None = None) -> None:
        self.scene, self.code, self.complaint = scene, scene.code, complaint
        self._sites = still_to_run(scene.code, (ast.expr, ast.stmt))

    def each(self, *kinds: type) -> list[Site]:
        return [site for site in self._sites if isinstance(site.node, kinds)]

    def calls(self, *callees: str) -> list[Site]:
        return [call for call in self._calls if call.callee in callees]

    def calls_so_far(self, *callees: str) -> list[Site]:
        """Also the finished calls that the rest of the cell depends on."""
        return list(dict.fromkeys([*self.code.calls_for_cell(*callees), *self.calls(*callees)]))

    def in_each_call(self, site: Site) -> list[Site]:
        """A site in a helper, once for each call to that helper, so that its parameters lead to each caller."""
        callers = self.calls(site.function_name) if site.function_name else []
        return [replace(site, caller=caller) for caller in callers] or [site]

    def value(self, site: Site | None) -> Any:
        """The value that it will have. A name that the rest of the cell binds may hold an older one today."""
        if site is None:
            return None
        origin = self.code.origin(site)
        statement = origin.statement
        is_unassigned = statement.status == "failed" and isinstance(statement.node, ast.Assign)
        is_running = site.function is not None and self.is_failing(site)
        is_ahead = statement.status == "pending" or (is_unassigned and not is_running)
        return self.code.value(origin if is_ahead else site)

    def maker(self, site: Site) -> Site:
        """Its origin, also where that is the one result of a helper."""
        origin = self.code.origin(site)
        for _ in range(_DEEPEST_HELPER):
            helper = self.code.definition(origin.func) if origin.callee else None
            if helper is None or isinstance(helper.node, ast.ClassDef):
                break
            results = replace(helper, caller=origin).results
            if len(results) != 1:
                break
            origin = self.code.origin(results[0])
        return origin

    def options(self, call: Site) -> dict[str, Site]:
        """The arguments that a call is given as `**options`, if they are written out."""
        spread = call.keywords.get(None)
        written = self.maker(spread) if spread else None
        if written is None:
            return {}
        entries = written.keywords if written.callee == "dict" else written.entries
        return {key: value for key, value in entries.items() if isinstance(key, str)}

    def argument(self, call: Site, keyword: str, position: int | None = None) -> Site | None:
        return call.argument(keyword, position) or self.options(call).get(keyword)

    def error_says(self, *templates: str) -> bool:
        return bool(self.scene.report.has(*templates))

    def is_failing(self, site: Site) -> bool:
        """Whether it is part of a statement that was running."""
        if site in self._in_failed_lambdas:
            return True
        stack = self.code.stack
        without_blocks = (around for around in [site, *site.ancestors()] if not hasattr(around.node, "body"))
        if any(around in stack for around in without_blocks):
            return True
        return any(line.statement is site.statement and line.node.lineno == site.node.lineno for line in stack)

    def is_taped(self, site: Site) -> bool:
        """Whether it stands in the block of a `GradientTape`."""
        return any("GradientTape" in around.text.partition("\n")[0] for around in site.ancestors())

    def is_named(self, name: str) -> bool:
        """Whether the error is about this name."""
        return self.complaint is not None and self.complaint.name == name

    def resolve(self, site: Site) -> Any:
        """The module, class or function that a name or a chain of attributes stands for."""
        if isinstance(site.node, ast.Attribute):
            return member(self.resolve(site.holder), site.attr)
        if site.name in self._imported:
            return self._imported[site.name]
        return self.code.value(site) if site.name else None

    def dotted(self, site: Site) -> str:
        """The public name of a chain of attributes that starts at a library module, whether or not it exists."""
        if isinstance(site.node, ast.Attribute):
            start = self.dotted(site.holder)
            return start and public_name(f"{start}.{site.attr}")
        module = self.resolve(site)
        return public_name(module_name(module)) if is_library_module(module) else ""

    def successor(self, site: Site) -> Any:
        """What will stand in place of a name that its module lacks."""
        dotted = self.dotted(site)
        return look_up(new_home(dotted) or "") if dotted else None

    def target(self, call: Site) -> Any:
        """The function, method or class that a call calls."""
        target = self.resolve(call.func)
        if target is None and call.receiver and (kind := self.class_of(call.receiver)):
            return attribute(kind, call.callee)
        return target

    def class_of(self, site: Site) -> Any:
        """The class of its value, or of the value that it will have.

        For a class that the cell has yet to define, that is its base. A model of an unknown class counts as a `Model`.
        """
        value = self.value(site)
        if value is not None:
            return type(value)
        origin = self.code.origin(site)
        if origin.attr in ("optimizer", "model"):
            return keras_name("optimizers.Optimizer" if origin.attr == "optimizer" else "Model")
        if self._is_one_of_the_layers(origin):
            return keras_name("layers.Layer")
        maker = self.maker(site)
        made_by = self.class_named(maker.func) if isinstance(maker.node, ast.Call) else None
        if made_by is not None:
            return made_by
        if self._is_a_dataset(origin):
            return look_up("tensorflow.data.Dataset")
        return keras_name("Model") if self._is_a_model(site, origin) else None

    def class_named(self, site: Site) -> Any:
        """The class that a name stands for, or the base of one that has yet to be defined."""
        named = self.resolve(site)
        if named is None:
            named = self.successor(site)
        if named is not None:
            return named if is_a(named, "type") else None
        definition = self.code.definition(site)
        return self.base_of(definition) if definition else None

    def base_of(self, definition: Site) -> Any:
        """The class from which a `class` statement derives."""
        bases = [definition.at(base) for base in getattr(definition.node, "bases", ())]
        return self.class_named(bases[0]) if bases and bases[0].name != definition.defines else None

    def subclasses(self, *bases: str) -> list[Site]:
        """The user's `class` statements that derive from one of these."""
        return [site for site in self.each(ast.ClassDef) if is_subclass(self.base_of(site), *bases)]

    def is_of(self, site: Site, *classes: str) -> bool:
        return is_subclass(self.class_of(site), *classes)

    def _is_one_of_the_layers(self, site: Site) -> bool:
        """`model.get_layer(name)`, `model.layers[0]`, or the item of a loop over `model.layers`."""
        if site.callee == "get_layer":
            return True
        listed = site if isinstance(site.node, ast.Subscript) else loop_source(site)
        is_a_slice = listed is site and isinstance(getattr(site.node, "slice", None), ast.Slice)
        return bool(listed and not is_a_slice and re.search(r"\.layers(?:\[[^][]*\])?$", listed.text))

    def _is_a_dataset(self, origin: Site) -> bool:
        if origin.callee in DATASET_STEPS and origin.receiver and self.is_of(origin.receiver, "DatasetV2"):
            return True
        return self.dotted(origin.func).startswith("tensorflow.data.Dataset.")

    def _is_a_model(self, site: Site, origin: Site) -> bool:
        builder = self.code.definition(origin.func) if isinstance(origin.node, ast.Call) else None
        if builder and builder.calls("Sequential", "Model"):
            results = [self.code.origin(result) for result in builder.results]
            if any(result.callee in ("Sequential", "Model") for result in results):
                return True
        is_loaded = origin.callee in ("load_model", "model_from_json", "clone_model")
        function = self.resolve(origin.func)
        is_an_application = is_a(function, "function") and ".applications." in function.__module__
        is_pretrained = is_an_application and origin.callee[:1].isupper()
        return is_loaded or is_pretrained or site.text in self._used_as_models

    @cached_property
    def _in_failed_lambdas(self) -> set[Site]:
        """Keras drops the error that a `Lambda`'s function raises while it finds the shape."""
        if not self.error_says(LAMBDA_SHAPE):
            return set()
        layers = (layer for call in self.code.running_calls for layer in self.code.upstream(call.func, "Lambda"))
        functions = (layer.arguments[0] for layer in layers if layer.arguments)
        return {part for function in functions for part in self.code.upstream(function)}

    @cached_property
    def _used_as_models(self) -> set[str]:
        compiles = [call for call in self.calls("compile") if call.argument("optimizer") or call.argument("loss")]
        return {call.receiver.text for call in [*self.calls(*_ONLY_ON_MODELS), *compiles] if call.receiver}

    @cached_property
    def _calls(self) -> list[Site]:
        return self.each(ast.Call)

    @cached_property
    def _imported(self) -> dict[str, Any]:
        """What the imports that have yet to run will bind."""
        bound: dict[str, Any] = {}
        for site in self.each(ast.Import, ast.ImportFrom):
            assert isinstance(site.node, ast.Import | ast.ImportFrom)
            for alias in site.node.names:
                bound |= _bound_by(alias, getattr(site.node, "module", None))
        return bound


def as_passed(name: Site) -> Site:
    """For a helper's parameter, the argument of the call through which it was reached."""
    parameters = name.function.parameters if name.function else []
    if name.caller and name.name and name.name in parameters:
        return name.caller.argument(name.name, parameters.index(name.name)) or name
    return name


def loop_source(item: Site) -> Site | None:
    """What the loop or comprehension goes through that gives this name its values."""
    if not item.name:
        return None
    for around in item.ancestors():
        loops = [around.node] if isinstance(around.node, ast.For) else getattr(around.node, "generators", ())
        for loop in loops:
            source = around.at(loop.iter)
            names = [part.name for part in around.at(loop.target).walk(ast.Name)]
            if names[-1:] == [item.name] and source.callee == "enumerate":
                return source.positional[0]
            if names == [item.name]:
                return source
    return None


def outermost(sites: Collection[Site]) -> list[Site]:
    """Those that are inside none of the others."""
    return [site for site in sites if not any(around in sites for around in site.ancestors())]


def one_minus(share: Site) -> str:
    """Code for the rest of a share, with brackets where they matter."""
    return f"1 - {share.text if isinstance(share.node, ast.Constant) else share.operand}"


def by_keyword(keywords: Iterable[str], arguments: Iterable[Site]) -> list[Change]:
    """Pass positional arguments by these keywords."""
    pairs = zip(keywords, arguments, strict=False)
    return [change for keyword, argument in pairs for change in argument.wrap(f"{keyword}=", "")]


def _bound_by(alias: ast.alias, source: str | None) -> dict[str, Any]:
    """The library objects that one name of an import binds, from their new homes if they have moved."""
    first_part = alias.name.partition(".")[0]
    module_path = alias.name if alias.asname else first_part  # `import a.b` binds `a`
    path = f"{source}.{alias.name}" if source else module_path
    if alias.name == "*":
        module = look_up(source or "") or look_up(star_home(path) or "")
        return {name: member(module, name) for name in public_names(module)} if module else {}
    if not look_up(path.partition(".")[0]):
        return {}
    imported = look_up(path) or look_up(new_home(public_name(path)) or "")
    return {alias.asname or first_part: imported} if imported else {}
