"""The library objects that the user's expressions stand for, and a proposal for one use of them."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.api.shared.complaint import Complaint
from gpudoctor.causes.api.shared.homes import new_home
from gpudoctor.causes.shared.outdated import public_name
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.library import is_library_module, is_subclass, keras_name, look_up, member, module_name
from gpudoctor.scene.remaining import still_to_run
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_DATASET_STEPS = ("map", "batch", "shuffle", "repeat", "cache", "prefetch", "take", "skip", "filter", "padded_batch")


@dataclass(frozen=True)
class Proposal:
    site: Site
    old: str
    new: str  # empty if it is only removed
    changes: Sequence[Change]
    consequence: str = ""
    ran_earlier: bool = False  # it explains the failure, though its own statement succeeded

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
        return [call for call in self.each(ast.Call) if call.callee in callees]

    def is_failing(self, site: Site) -> bool:
        """Whether it is part of a statement that was running."""
        return any(it in self.code.stack for it in [site, *site.ancestors()] if not hasattr(it.node, "body")) or any(
            it.statement is site.statement and it.node.lineno == site.node.lineno for it in self.code.stack
        )

    def is_taped(self, site: Site) -> bool:
        return any("GradientTape" in it.text.partition("\n")[0] for it in site.ancestors())

    def is_named(self, name: str) -> bool:
        """Whether the error is about this name."""
        return self.complaint is not None and self.complaint.name == name

    def resolve(self, site: Site) -> Any:
        """The module, class or function that a name or a chain of attributes stands for."""
        if isinstance(site.node, ast.Attribute):
            return member(self.resolve(site.holder), site.attr)
        return self._imported.get(site.name or "") or self.code.value(site) if site.name else None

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
        found = self.resolve(call.func)
        if found is None and call.receiver and (kind := self.class_of(call.receiver)):
            return attribute(kind, call.callee)
        return found

    def class_of(self, site: Site) -> Any:
        value = self.code.value(site)
        if value is not None:
            return type(value)
        origin = self.code.origin(site)
        if isinstance(origin.node, ast.Attribute):
            known = {"optimizer": "optimizers.Optimizer", "model": "Sequential"}.get(origin.attr)
            return known and keras_name(known)
        if not isinstance(origin.node, ast.Call):
            return None
        made_by = self.resolve(origin.func)
        if is_a(made_by, "type"):
            return made_by
        from_a_dataset = (
            origin.callee in _DATASET_STEPS and origin.receiver and self.is_of(origin.receiver, "DatasetV2")
        )
        if from_a_dataset or self.dotted(origin.func).startswith("tensorflow.data.Dataset."):
            return look_up("tensorflow.data.Dataset")
        builder = self.code.definition(origin.func)
        is_model = origin.callee == "load_model" or (builder and builder.calls("Sequential", "Model"))
        return keras_name("Sequential") if is_model else None

    def is_of(self, site: Site, *classes: str) -> bool:
        return is_subclass(self.class_of(site), *classes)

    @cached_property
    def _imported(self) -> dict[str, Any]:
        """What the imports that have yet to run will bind."""
        bound = {}
        for site in self.each(ast.Import, ast.ImportFrom):
            assert isinstance(site.node, ast.Import | ast.ImportFrom)
            for alias in site.node.names:
                source = getattr(site.node, "module", None)
                path = f"{source}.{alias.name}" if source else alias.name if alias.asname else alias.name.split(".")[0]
                if look_up(path.partition(".")[0]):
                    found = look_up(path) or look_up(new_home(public_name(path)) or "")
                    bound[alias.asname or alias.name.partition(".")[0]] = found
        return bound
