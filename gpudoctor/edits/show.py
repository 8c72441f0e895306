"""A cell that prints the shapes behind some expressions."""

from __future__ import annotations

from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site


def shapes_upstream(code: Code, title: str, *sites: Site) -> Fix | None:
    variables = (it for site in sites for it in code.upstream(site) if it.name and not it.function)
    names = dict.fromkeys(it.name for it in variables if shape_of(code.value(it)))
    return code.investigate(title, "\n".join(f'print("{it}:", {it}.shape)' for it in names)) if names else None
