"""Propose changes to nested models and layers that have the same name within one model."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from gpudoctor.causes.api.shared.uses import Proposal, Uses, loop_source
from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import children, name_of
from gpudoctor.probes.library import runs_keras3
from gpudoctor.repair.imports import unused_name
from gpudoctor.source.site import Site, site_of

_SHARED = re.compile(r"""[Nn]ame ["']?([^\s"']+)["']? is (?:used \d+ times|already the name)""")


def propose_for_shared_names(uses: Uses) -> Iterator[Proposal]:
    """Models that exist are renamed as they are, so that they keep their weights."""
    shared = _SHARED.search(uses.scene.report.messages)
    joining = uses.code.failing_call("Model", "Sequential", "add") if shared else None
    if shared is None or joining is None or (runs_keras3() and any(uses.code.history.mentioning("._name"))):
        return
    name, parts = shared[1], uses.code.upstream(joining)
    proposal = _for_nested_models(uses, joining, name, parts) or _for_joined_graphs(uses, joining, name, parts)
    yield from [proposal] if proposal else _for_written_names(uses, name)


def _for_nested_models(uses: Uses, joining: Site, name: str, parts: list[Site]) -> Proposal | None:
    """`Average()([model(x) for model in members])`."""
    called = [part.func for part in parts if isinstance(part.node, ast.Call)]
    models = {code: held for code, held in _models_at(uses, joining, called).items() if name in map(name_of, held)}
    if len({id(model) for held in models.values() for model in held}) < 2:
        return None
    number, member = _free_names(uses, joining, "number", "member")
    is_all_alike = all(name_of(model) == name for held in models.values() for model in held)
    stem = name if is_all_alike and re.fullmatch(r"[\w.-]+", name) else f"{{{member}.name}}"
    renaming = f'{member}.{_name_attribute()} = f"{stem}_{{{number}}}"'
    loop = f"for {number}, {member} in enumerate({_as_one_list(models)}, 1):\n    {renaming}"
    headline = f"Several models are called `{name}`, and the models inside another need different names"
    return Proposal(joining, name, f"{name}_1, {name}_2, …", [joining.precede(loop)], headline=headline)


def _for_joined_graphs(uses: Uses, joining: Site, name: str, parts: list[Site]) -> Proposal | None:
    """`concatenate([first.output, second.output])`, which puts the layers of both in one model."""
    owners = [_owner_of(part.holder) for part in parts if part.attr in ("output", "outputs")]
    models = _models_at(uses, joining, owners)
    holders = {id(layer) for held in models.values() for model in held for layer in _named(model, name)}
    if len(holders) < 2:
        return None
    number, member, layer = _free_names(uses, joining, "number", "member", "layer")
    loop = (
        f"for {number}, {member} in enumerate({_as_one_list(models)}[1:], 2):\n"
        f"    for {layer} in {member}.layers:\n"
        f'        {layer}.{_name_attribute()} = f"{{{layer}.name}}_{{{number}}}"'
    )
    return Proposal(
        joining,
        name,
        f"{name}_2",
        [joining.precede(loop)],
        "adds a number to the names of the layers of each model but the first",
        is_guess=bool(uses.calls("get_layer", "load_weights")),
        headline=f"The models that are joined each have a layer called `{name}`",
    )


def _for_written_names(uses: Uses, name: str) -> Iterator[Proposal]:
    """`name="dense"` on two layers, or on one in a loop or a helper."""
    written = {
        call: given for call in uses.code.calls() if (given := call.argument("name")) and uses.value(given) == name
    }
    layers = [
        layer for layer in written if isinstance(written[layer].node, ast.Constant) and uses.is_of(layer, "Layer")
    ]
    statements = map(site_of, uses.code.history.mentioning(name))
    strings = {part for site in statements for part in site.walk(ast.Constant) if uses.value(part) == name}
    for layer in layers[1:] or layers:
        yield Proposal(
            layer,
            f"name={name!r}",
            "",
            layer.remove_arguments("name"),
            ran_earlier=True,
            is_guess=bool(strings - set(written.values())),  # it is looked up by that name
            headline=f"Several layers are given the name `{name}`",
        )


def _models_at(uses: Uses, joining: Site, sites: list[Site]) -> dict[str, list[Any]]:
    """The live models that the sites stand for, by code for them as items of a list: `first` or `*members`."""
    models: dict[str, list[Any]] = {}
    for site in sorted(sites, key=lambda site: (site.statement, site.node.lineno, site.node.col_offset)):
        source = loop_source(site) or site
        if isinstance(source.node, ast.Subscript) and not isinstance(source.node.slice, ast.Constant | ast.Slice):
            source = source.holder  # `members[index]` in a loop
        value: Any = uses.code.value(source) if source.function in (None, joining.function) else None
        held = list(value) if type(value) in (list, tuple) else [value]
        if held and all(is_a(model, "Model") for model in held):
            models[source.text if held[0] is value else f"*{source.text}"] = held
    return models


def _as_one_list(models: dict[str, list[Any]]) -> str:
    items = ", ".join(models)
    return items.removeprefix("*") if len(models) == 1 else f"[{items}]"


def _owner_of(layer: Site) -> Site:
    """`model` in `model.layers[-2]` and `model.get_layer(name)`."""
    if layer.holder.attr == "layers":
        return layer.holder.holder
    return layer.func.holder if layer.callee == "get_layer" else layer


def _named(model: Any, name: str) -> list[Any]:
    return [layer for layer in children(model) if name_of(layer) == name]


def _free_names(uses: Uses, site: Site, *wanted: str) -> list[str]:
    taken = {part.text: None for part in site_of(site.statement).walk(ast.Name)}
    return [unused_name(name, {**uses.scene.namespace, **taken}) for name in wanted]


def _name_attribute() -> str:
    """Keras 2's `name` cannot be assigned."""
    return "name" if runs_keras3() else "_name"
