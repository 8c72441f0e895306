"""One change that is made at several sites."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpudoctor.source.changes import Change
    from gpudoctor.source.site import Site


def wrap_each(sites: Iterable[Site | None], before: str, after: str) -> list[Change]:
    """Put the same text around each site. None is passed over."""
    return [change for site in sites if site for change in site.wrap(before, after)]
