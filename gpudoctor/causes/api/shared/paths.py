"""What a path looks like, however it is put together, and whether two of them can name the same file."""

from __future__ import annotations

import ast
import glob
import os
import re
from dataclasses import dataclass, replace

from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.site import Site

_ANY = "\0"  # a part that differs from one pass or call to the next
_DEEPEST = 12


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

    def fitting(self, other: PathForm) -> bool:
        """Whether this one, with its varying parts and any `*`, covers the other."""
        own, others = os.path.normpath(self.text), os.path.normpath(other.text)
        pattern = "[^/]*".join(map(re.escape, re.split(rf"[{_ANY}*]", own)))
        return bool(re.fullmatch(pattern, others))

    def without_fields(self) -> PathForm:
        """For a template that `format` will fill in."""
        return replace(self, text=re.sub(r"(?<!\{)\{[^{}]*\}", _ANY, self.text).replace("{{", "{").replace("}}", "}"))


def form_of(code: Code, path: Site, depth: int = 0) -> PathForm:
    def of(part: Site) -> PathForm:
        return form_of(code, part, depth + 1)

    site = code.origin(path)
    node = site.node
    if depth > _DEEPEST or _is_a_loops_item(site, path):
        return PathForm(_ANY)
    if isinstance(node, ast.Constant) and type(node.value) is str:
        return PathForm(node.value, site)
    if isinstance(node, ast.JoinedStr):
        parts = [
            of(site.at(part.value))
            if isinstance(part, ast.FormattedValue)
            else PathForm(getattr(part, "value", ""), site)
            for part in node.values
        ]
        return sum(parts, PathForm(""))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Div):
        separator = PathForm("/" if isinstance(node.op, ast.Div) else "")
        return of(site.at(node.left)) + separator + of(site.at(node.right))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        template = of(site.at(node.left))
        return replace(template, text=re.sub(r"%(?:\(\w+\))?[-+ #\d.]*[a-z]", _ANY, template.text))
    if site.callee == "format" and site.receiver:
        return of(site.receiver).without_fields()
    if (
        site.callee in ("join", "str", "Path", "abspath", "normpath")
        and site.positional
        and not site.positional[0].items
    ):
        first, *rest = map(of, site.positional)
        return sum((PathForm("/") + part for part in rest), first)
    helper = code.definition(site.func) if isinstance(node, ast.Call) else None
    if helper and len(results := replace(helper, caller=site).results) == 1:
        return of(results[0])
    is_settled = site.statement.status == "done" and not site.function
    return PathForm((path_in(code.value(path)) if is_settled else None) or _ANY)


def _is_a_loops_item(origin: Site, use: Site) -> bool:
    """The origin of a loop's variable is today's item, but the other items will come too."""
    holder = origin.parent
    is_unpacked = holder and holder.target and holder.target.items
    return bool(use.name and origin != use and holder and holder.items and not is_unpacked)
