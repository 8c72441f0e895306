"""A cell that prints the shapes behind some expressions."""

from __future__ import annotations

from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.source.site import Site


def shapes_upstream(code: Code, title: str, *sites: Site) -> Fix | None:
    variables = (part for site in sites for part in code.upstream(site) if part.name and not part.function)
    names = dict.fromkeys(variable.name for variable in variables if shape_of(code.value(variable)))
    return code.investigate(title, "\n".join(f'print("{name}:", {name}.shape)' for name in names)) if names else None
