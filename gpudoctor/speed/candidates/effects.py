"""What the user's code may do besides computing its result, as far as its source shows. The unknown may do anything."""

from __future__ import annotations

import ast
import builtins
import re
import types
from collections.abc import Collection, Iterable, Iterator, Sequence

from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.repair.flow.library import (
    CHANGES_FIRST_ARGUMENT,
    CHANGING_METHODS,
    COMPUTING,
    NETWORKS,
    PURE_METHODS,
    SCALAR_BUILTINS,
)
from gpudoctor.repair.transaction import is_users_class
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.usage import base_name, member_of
from gpudoctor.speed.candidates.blocks import LOOPS, body_of, loaded, locals_of
from gpudoctor.speed.case import Case

_RANDOM = re.compile(r"rand|shuffle|choice|permut|augment|\bsample(?:\b|_)|rvs|noise|dropout|\brng|uuid|^flow", re.I)
_DRAWING_METHODS = frozenset({"uniform", "normal", "integers", "poisson", "binomial", "beta", "gamma", "gauss"})
_OUTSIDE = re.compile(r"save|write|dump|remove|unlink|rename|mkdir|makedirs|to_csv|show|print|Variable|assign")
_PURE_PACKAGES = (COMPUTING | NETWORKS | {"math", "pathlib", "posixpath", "re", "io", "wave", "pydicom", "nibabel"}) - {
    "random"
}
_PURE_PATHS = ("os.path.", "os.listdir", "os.fspath", "time.sleep", "matplotlib.pyplot.imread", "copy.", "gzip.open")
_PURE_BUILTINS = (SCALAR_BUILTINS - {"print", "id"}) | frozenset(
    "bytes dict enumerate list map max min open reversed set sorted sum tuple zip".split()  # noqa: SIM905
)
_ALSO_PURE_METHODS = frozenset({"iterrows", "itertuples", "lookup", "joinpath", "read_bytes", "read_text", "sub"})

_MAY_GIVE_A_COPY = ("resize", "add", "subtract", "partition")


class Effects:
    def __init__(self, case: Case) -> None:
        self._case, self._code = case, case.code

    def path_of(self, site: Site) -> str:
        """ "numpy.random.rand" for `np.random.rand`. Empty for what is no library's."""
        root, *rest = site.text.split(".") if re.fullmatch(r"[\w.]+", site.text) else [""]
        if not root or root in locals_of(site):
            return ""
        if root not in self._case.namespace:
            return ".".join(["builtins", root, *rest]) if hasattr(builtins, root) else ""
        value = self._case.namespace[root]
        if isinstance(value, types.ModuleType):
            return ".".join([vars(value).get("__name__", root), *rest])
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType) and value.__module__ != "__main__":
            return ".".join([value.__module__ or "random", value.__name__, *rest])
        return ""

    def value_of(self, site: Site) -> object:
        """That of a global, or of what it holds. None where only a call would tell."""
        root = base_name(site.node)
        return self._code.value(site) if root and root not in locals_of(site) else None

    def definition(self, site: Site) -> Site | None:
        """The user's function that a name or an attribute stands for."""
        if site.attr and site.holder.name == "self":
            owner = next((each for each in site.ancestors() if isinstance(each.node, ast.ClassDef)), None)
            return owner and owner.method(site.attr)
        if site.attr:
            kind = type(self._code.value(site.holder))
            method = attribute(kind, site.attr) if is_users_class(kind) else None
            return self._case.definition_of(method)
        if site.name and site.name in locals_of(site):
            inner = (each for scope in site.ancestors() for each in body_of(scope))
            return next((each for each in inner if each.defines == site.name), None)
        found = self._case.definition_of(self._case.namespace.get(site.name or ""))
        if found or not site.name:
            return found
        binding = self._case.history.binding(site.name, self._case.statements[-1])
        return site_of(binding) if binding and isinstance(binding.node, ast.FunctionDef) else None

    def reached(self, sites: Iterable[Site]) -> list[Site]:
        """These, and the user's functions that they use."""
        found = list(sites)
        for site in found:
            for part in site.walk((ast.Name, ast.Attribute)):
                definition = self.definition(part) if part.is_loaded and (part.name or part.called_in) else None
                if definition and definition not in found:
                    found.append(definition)
        return found

    def is_repeatable(self, sites: Sequence[Site]) -> bool:
        """Whether they give the same each time, and change nothing outside their functions."""
        reached = self.reached(sites)
        calls = (call for site in reached for call in site.calls())
        return not any(self.outer_changes(reached)) and all(map(self._is_repeatable, calls))

    def _is_repeatable(self, call: Site) -> bool:
        if self.definition(call.func):
            return True
        path = self.path_of(call.func)
        return _is_a_pure_function(path, call) if path else self._is_a_pure_method(call)

    def _is_a_pure_method(self, call: Site) -> bool:
        receiver, method = call.receiver, call.callee
        if receiver is None or _RANDOM.search(method) or _OUTSIDE.search(method) or method in _DRAWING_METHODS:
            return False
        root = base_name(receiver.node)
        if root is None or (not _is_outer(root, call) and method != "transform"):
            return True
        if method.endswith("transform"):
            return package_of(type(self._code.value(receiver))) == "sklearn"
        is_an_item = isinstance(receiver.node, ast.Subscript) or is_a(self._code.value(receiver), "ndarray", "Tensor")
        is_listed = bool(PURE_METHODS.fullmatch(method)) or method in _ALSO_PURE_METHODS
        return (is_listed and not method.startswith("predict")) or (is_an_item and method not in CHANGING_METHODS)

    def outer_changes(self, sites: Iterable[Site]) -> Iterator[Site]:
        """Where they assign to, or change, what is no variable of the function that they stand in."""
        for site in sites:
            yield from site.walk((ast.Global, ast.Nonlocal))
            for part in filter(_is_changed, site.walk((ast.Attribute, ast.Subscript))):
                if _is_outer(base_name(part.node), part) and not self.path_of(part):
                    yield part.holder if part.is_loaded else part
            for call in site.calls(*CHANGES_FIRST_ARGUMENT):
                is_in_place = self.path_of(call.func).partition(".")[0] not in NETWORKS and call.is_a_statement
                if is_in_place and call.positional and _is_outer(base_name(call.positional[0].node), call):
                    yield call.positional[0]

    def reads_what_changes(self, sites: Sequence[Site], but: Iterable[str] = ()) -> bool:
        """Whether they read a variable or attribute that the running cell changes, in a loop or in a callback."""
        reached = self.reached(sites)
        read = {name for site in reached for name in loaded([site]) if name not in locals_of(site)} - set(but)
        members = {member_of(part.node) for site in reached for part in site.walk((ast.Attribute, ast.Subscript))}
        loops = [loop for statement in self._case.statements for loop in site_of(statement).walk(LOOPS)]
        stored = (name for loop in loops for name in loop.walk(ast.Name) if name.is_stored)
        if any(name.name in read and name.name not in locals_of(name) for name in stored):
            return True
        return any(_touches(change, read, members) for change in self.outer_changes([*loops, *self._run_later()]))

    def _run_later(self) -> list[Site]:
        """The functions that the cell may call while it trains."""
        leading = self._case.history.leading_to(self._case.statements)
        functions = (site for statement in leading for site in site_of(statement).walk(ast.FunctionDef))
        return [function for function in functions if function.defines not in ("__init__", "build")]


def _is_a_pure_function(path: str, call: Site) -> bool:
    package, _, name = path.partition(".")
    if package == "builtins":
        mode = call.argument("mode", 1) if name == "open" else None
        return name in _PURE_BUILTINS and not (mode and re.search("[wax+]", mode.text))
    is_known = package in _PURE_PACKAGES or path.startswith(_PURE_PATHS)
    return is_known and not _RANDOM.search(path) and not _OUTSIDE.search(call.callee)


def _is_outer(name: str | None, site: Site) -> bool:
    """Whether what the name stands for outlives the function around the site."""
    return name == "self" or (bool(name) and name not in locals_of(site))


def _is_changed(part: Site) -> bool:
    """Whether it is assigned to, or is a method that changes its object."""
    if not part.is_loaded:
        return True
    call = part.called_in
    if call is None or part.attr not in CHANGING_METHODS:
        return False
    return part.attr not in _MAY_GIVE_A_COPY or call.is_a_statement


def _touches(change: Site, names: set[str], members: Collection[object]) -> bool:
    if names & set(getattr(change.node, "names", ())):  # a `global` or `nonlocal`
        return True
    member = member_of(change.node) or member_of(change.holder.node)
    if not member:
        return base_name(change.node) in names
    is_a_variable = member in ("learning_rate", "lr")  # which a graph reads anew
    return member == "trainable" or (member in members and not is_a_variable)
