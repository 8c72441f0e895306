"""What a path looks like, however it is put together, and whether two of them can name the same file."""

from __future__ import annotations

import ast
import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.site import Site

_ANY = "\0"  # a part that differs from one pass or call to the next
_DEEPEST = 12
_JOINERS = ("join", "str", "Path", "abspath", "normpath")


@dataclass(frozen=True)
class PathForm:
    text: str
    tail: Site | None = None  # the string literal with which it ends

    def __str__(self) -> str:
        return self.text.replace(_ANY, "…")

    @property
    def is_fixed(self) -> bool:
        return _ANY not in self.text

    @property
    def files(self) -> list[str]:
        """Those of this form that exist."""
        pattern = glob.escape(self.text).replace(_ANY, "*").replace("[*]", "*")
        return sorted(glob.glob(pattern)) if self.text[:1] != _ANY else []

    @property
    def exists(self) -> bool:
        return bool(self.files)

    def __add__(self, other: PathForm) -> PathForm:
        return PathForm(re.sub(f"{_ANY}+", _ANY, self.text + other.text), other.tail)

    def covers(self, other: PathForm) -> bool:
        """Whether the other fits this one, with its varying parts and any `*`."""
        own, others = os.path.normpath(self.text), os.path.normpath(other.text)
        pattern = "[^/]*".join(map(re.escape, re.split(rf"[{_ANY}*]", own)))
        return bool(re.fullmatch(pattern, others))

    def without_fields(self) -> PathForm:
        """For a template that `format` will fill in."""
        return replace(self, text=re.sub(r"(?<!\{)\{[^{}]*\}", _ANY, self.text).replace("{{", "{").replace("}}", "}"))


def form_of(code: Code, path: Site, depth: int = 0) -> PathForm:
    """The form of the path that an expression gives."""

    def form_of_part(part: Site) -> PathForm:
        return form_of(code, part, depth + 1)

    site = code.origin(path)
    if depth > _DEEPEST or _is_a_loops_item(site, path):
        return PathForm(_ANY)
    if form := _written_form(site, form_of_part):
        return form
    if isinstance(site.node, ast.Call) and (form := _returned_form(code, site, form_of_part)):
        return form
    is_settled = site.statement.status == "done" and not site.function
    known = path_in(code.value(path)) if is_settled else None
    return PathForm(known or _ANY)


def _written_form(site: Site, form_of_part: Callable[[Site], PathForm]) -> PathForm | None:
    """For a string, an f-string, and the operators `+`, `/` and `%`."""
    node = site.node
    if isinstance(node, ast.Constant) and type(node.value) is str:
        return PathForm(node.value, site)
    if isinstance(node, ast.JoinedStr):
        form = PathForm("")
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                form += form_of_part(site.at(part.value))
            else:
                form += PathForm(getattr(part, "value", ""), site)
        return form
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
        separator = PathForm("/" if isinstance(node.op, ast.Div) else "")
        return form_of_part(site.at(node.left)) + separator + form_of_part(site.at(node.right))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        template = form_of_part(site.at(node.left))
        return replace(template, text=re.sub(r"%(?:\(\w+\))?[-+ #\d.]*[a-z]", _ANY, template.text))
    return None


def _returned_form(code: Code, call: Site, form_of_part: Callable[[Site], PathForm]) -> PathForm | None:
    """For `format`, the functions that join or convert paths, and a helper with one result."""
    if call.callee == "format" and call.receiver:
        return form_of_part(call.receiver).without_fields()
    if call.callee in _JOINERS and call.positional and not call.positional[0].items:
        first, *rest = map(form_of_part, call.positional)
        return sum((PathForm("/") + part for part in rest), first)
    helper = code.definition(call.func)
    results = replace(helper, caller=call).results if helper else []
    return form_of_part(results[0]) if len(results) == 1 else None


def _is_a_loops_item(origin: Site, use: Site) -> bool:
    """The origin of a loop's variable is today's item, but the other items will come too."""
    holder = origin.parent
    is_unpacked = holder and holder.target and holder.target.items
    return bool(use.name and origin != use and holder and holder.items and not is_unpacked)
