"""Propose changes to imports, and names that a TensorFlow or Keras module lacks."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator

from gpudoctor.causes.api.shared.homes import new_home, star_home
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.causes.shared.outdated import TF1_CASTS, TF1_LAYERS, TF1_OPTIMIZERS, public_name
from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.core.wording import names
from gpudoctor.probes import backends
from gpudoctor.probes.library import is_library_module, look_up, member
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site, site_of


def propose_for_attributes(uses: Uses) -> Iterator[Proposal]:
    for site in uses.each(ast.Attribute):
        is_first_absent = is_library_module(uses.resolve(site.holder)) and uses.resolve(site) is None
        if is_first_absent and site.is_loaded:
            yield from filter(None, [_propose_for_backend(uses, site) or _propose_for_chain(uses, site)])


def _propose_for_backend(uses: Uses, site: Site) -> Proposal | None:
    """`tf.keras.backend` keeps the old functions, so one import ports every `K.…`, also in the cells to come."""
    alias, old = site.holder.name, f"tensorflow.keras.backend.{site.attr}"
    is_kept = uses.dotted(site.holder) == "keras.backend" and look_up(old) is not None
    if not alias or not is_kept or "tensorflow" not in sys.modules or not backends.active().runs_tensorflow_ops:
        return None
    history = uses.code.history
    imported = history.binding(alias, site.statement if site.statement.cell.written_file else uses.code.unfinished[-1])
    if imported is None or not imported.is_import or len(getattr(imported.node, "names", ())) != 1:
        return None
    earlier = (statement for statement in history.leading_to(uses.code.unfinished) if statement.status == "done")
    if uses.scene.has_trained and any(alias in history.reach(statement).names for statement in earlier):
        return None  # what has used the import would be made again
    change = site_of(imported).replace(f"from tensorflow.keras import {_as('backend', alias)}")
    return Proposal(site, site.text, f"tf.keras.backend.{site.attr}", [change])


def propose_for_imports(uses: Uses) -> Iterator[Proposal]:
    for statement in uses.each(ast.Import, ast.ImportFrom):
        if proposal := _propose_for_import(uses, statement):
            yield proposal


def _propose_for_import(uses: Uses, statement: Site) -> Proposal | None:
    """Import each name from its new home, or leave out an import of which nothing is left or used."""
    assert isinstance(statement.node, ast.Import | ast.ImportFrom)
    source = getattr(statement.node, "module", None)
    paths = {alias: f"{source}.{alias.name}" if source else alias.name for alias in statement.node.names}
    has_failed = uses.is_failing(statement)
    homes = {alias: _import_home(path) or "" for alias, path in paths.items() if _is_absent(path, has_failed)}
    if not homes:
        return None
    first = next(iter(homes))
    if not any(homes.values()) and len(homes) == len(paths) and _can_be_left_out(uses, statement):
        lost = f"leaves out the import of {names(alias.name for alias in homes)}, which Keras no longer has"
        return Proposal(statement, paths[first], "", [removed(statement)], lost, is_precaution=True)
    binds_the_last_part = source or all(alias.asname for alias in homes)  # `import a.b` binds `a`
    if not (binds_the_last_part and all(homes.values())):
        return None
    return Proposal(statement, paths[first], homes[first], [statement.replace(_imports_of(paths | homes))])


def _imports_of(paths: dict[ast.alias, str]) -> str:
    """Statements that bind each name to what is at its path."""
    by_module: dict[str, list[str]] = {}
    for alias, path in paths.items():
        module, _, name = path.rpartition(".")
        by_module.setdefault(module, []).append(_as(name, alias.asname or alias.name))
    lines = [f"from {module} import {', '.join(bound)}".removeprefix("from  ") for module, bound in by_module.items()]
    return "\n".join(lines)


def _can_be_left_out(uses: Uses, statement: Site) -> bool:
    """Whether it would fail next, though the cell uses nothing from it."""
    bound = {alias.asname or alias.name.partition(".")[0] for alias in getattr(statement.node, "names", ())}
    is_keras = re.match(r"from (?:tensorflow\.)?keras\.", statement.text) and not statement.parent
    return (
        bool(is_keras) and not uses.is_failing(statement) and all(use.name not in bound for use in uses.each(ast.Name))
    )


def _is_absent(path: str, has_failed: bool) -> bool:
    if ".python." in path or ".src." in path:  # attributes do not lead to internal modules
        return has_failed and path.startswith("tensorflow.python.keras.")
    return look_up(path.partition(".")[0]) is not None and look_up(path.removesuffix(".*")) is None


def _import_home(path: str) -> str | None:
    if path.endswith(".*"):
        module = star_home(path)
        return module and f"{module}.*"
    return new_home(public_name(path))


def _as(name: str, bound: str) -> str:
    return name if name == bound else f"{name} as {bound}"


def _propose_for_chain(uses: Uses, site: Site) -> Proposal | None:
    """The longest chain goes first, since `tf.gfile.GFile` has a successor and `tf.gfile` has none."""
    chain = [site]
    while (outer := chain[0].parent) and isinstance(outer.node, ast.Attribute) and len(chain) < 3:
        chain.insert(0, outer)
    for part in chain:
        if special := _propose_for_tf1_call(uses, part):
            return special
        home = new_home(uses.dotted(part))
        rest = uses.dotted(chain[0]).removeprefix(uses.dotted(part))
        if home and not (is_library_module(look_up(home)) and look_up(home + rest) is None):
            new = spell_home(uses, home)
            return Proposal(part, part.text, new, [part.replace(new)])
    return None


def spell_home(uses: Uses, home: str) -> str:
    """A name that starts with "tensorflow", in the shortest of the user's spellings that has it."""
    short = uses.code.spell(home.removeprefix("tensorflow.") if ".keras." in home else home)
    lacks_tensorflow = ".keras." in home and not loaded_tensorflow() and look_up(home.removeprefix("tensorflow."))
    return short if lacks_tensorflow or _works(uses, short) else uses.code.spell(home)


def _works(uses: Uses, spelt: str) -> bool:
    """Keras 3's own namespace lacks the old functions that `tf.keras` keeps."""
    root, *path = spelt.split(".")
    module = uses.scene.namespace.get(root)
    return root in uses.scene.namespace and (not path or member(module, *path) is not None)


def _propose_for_tf1_call(uses: Uses, site: Site) -> Proposal | None:
    name, call = uses.dotted(site).removeprefix("tensorflow."), site.called_in
    if call is None:
        return None
    if name in TF1_CASTS and (value := call.argument("x", 0)):
        cast, dtype = uses.code.spell("tensorflow.cast"), uses.code.spell(f"tensorflow.{TF1_CASTS[name]}")
        return Proposal(site, site.text, cast, [site.replace(cast), *value.wrap("", f", dtype={dtype}")])
    if name in TF1_LAYERS and (inputs := call.argument("inputs", 0)) and not call.argument("reuse"):
        layer = uses.code.spell(f"keras.layers.{TF1_LAYERS[name]}")
        settings = [argument.text for argument in call.positional[1:]]
        settings += [f"{key}={setting.text}" for key, setting in call.keywords.items() if key != "inputs"]
        return Proposal(site, site.text, layer, [call.replace(f"{layer}({', '.join(settings)})({inputs.text})")])
    keywords = call.keywords.keys() - {"learning_rate", "momentum"}
    if name in TF1_OPTIMIZERS and not keywords and not uses.calls("minimize", "compute_gradients"):
        new = uses.code.spell(f"keras.optimizers.{TF1_OPTIMIZERS[name]}")
        return Proposal(site, site.text, new, [site.replace(new)])
    return None
