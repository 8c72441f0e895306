"""Correct a path where the user wrote it, though it may be put together from several strings."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.probes.nearest_path import exists
from gpudoctor.scene.data_files import strings_in
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.source.changes import Change

_TOKEN = re.compile(r"\.?[^/.\\]+|.", re.DOTALL)


@dataclass(frozen=True)
class Respelling:
    """One string in the source, and what it must become."""

    site: Site  # a string or f-string
    old: str
    new: str

    @property
    def change(self) -> Change:
        text = self.site.text
        if text.count(self.old) == 1 and not set(self.new) & set("'\"\\{}\n"):
            return self.site.replace(text.replace(self.old, self.new))
        return self.site.replace(repr(self.new))

    def applied_to(self, path: str) -> str:
        lead, core, trail = self.old.partition(_core(self.old))
        return path.replace(core, self.new.removeprefix(lead).removesuffix(trail), 1)


def respellings(code: Code, wrong: str, right: str, also_wrong: list[str]) -> list[Respelling]:
    """The change that turns `wrong` into `right`, and the same change to other strings with that slip."""
    statements = dict.fromkeys([*code.history.leading_to(code.unfinished), *code.unfinished])
    sites = [part for statement in statements for part in site_of(statement).walk()]
    used = {part for line in code.stack for part in code.upstream(line)}
    strings = [(site, text) for site in sites for text in _texts(site)]
    candidates = [
        Respelling(site, text, new)
        for site, text in strings
        if site in used
        for new in _corrections(text, wrong, right)
    ]
    if not candidates:
        return []
    paths = [*also_wrong, *_joined_paths(code, sites)]
    best = max(candidates, key=lambda respelling: _gain(respelling, paths))
    return [best, *_with_the_same_slip(best, strings)]


def respell(code: Code, wrong_strings: list[Respelling]) -> Fix | None:
    return code.fix("Correct the path and run again", [respelling.change for respelling in wrong_strings])


def _joined_paths(code: Code, sites: list[Site]) -> list[str]:
    """The values of those sites that put a path together."""
    joins = (site for site in sites if isinstance(site.node, ast.BinOp | ast.JoinedStr) or site.callee == "join")
    return [path for site in joins for path in strings_in(code.value(site))[:1]]


def _with_the_same_slip(best: Respelling, strings: list[tuple[Site, str]]) -> Iterator[Respelling]:
    for site, text in strings:
        new = text if site == best.site else _alike(text, best)
        if new != text and (text == best.old or exists(new)):
            yield Respelling(site, text, new)


def _texts(site: Site) -> list[str]:
    """The text of a string, or the fixed parts of an f-string."""
    if isinstance(getattr(site.parent, "node", None), ast.JoinedStr):
        return []
    parts = site.node.values if isinstance(site.node, ast.JoinedStr) else [site.node]
    texts = [
        constant.value for constant in parts if isinstance(constant, ast.Constant) and isinstance(constant.value, str)
    ]
    is_plain = isinstance(site.node, ast.Constant)
    return [text for text in texts if text.strip("/") and (is_plain or site.text.count(text) == 1)]


def _core(text: str) -> str:
    return text.removeprefix("./").rstrip("/") or text  # pathlib drops both


def _corrections(text: str, wrong: str, right: str) -> Iterator[str]:
    """What the text must become, if it is the part of `wrong` that differs from `right`."""
    core = _core(text)
    lead, _, trail = text.partition(core)
    for occurrence in re.finditer(re.escape(core), wrong):
        before, after = wrong[: occurrence.start()], wrong[occurrence.end() :]
        fits = right.startswith(before) and right.endswith(after) and len(right) >= len(before) + len(after)
        mid_word = before[-1:].isalnum() and core[0].isalnum()
        if fits and not mid_word:
            yield lead + right[len(before) : len(right) - len(after)] + trail


def _gain(respelling: Respelling, paths: list[str]) -> int:
    """How many more of the notebook's paths exist after the change. It may repair others, or break them."""
    return sum(exists(respelling.applied_to(path)) - exists(path) for path in paths)


def _alike(text: str, best: Respelling) -> str:
    """`Data/val` with the slip of `Data/train`."""
    old, new = _TOKEN.findall(best.old), _TOKEN.findall(best.new)
    shared = len(os.path.commonprefix([old[::-1], new[::-1]]))  # noqa: RUF071 (these are lists)
    shared = min(shared, len(old) - 1)
    start, corrected = "".join(old[: len(old) - shared]), "".join(new[: len(new) - shared])
    return corrected + text[len(start) :] if text.startswith(start) and not exists(text) else text
