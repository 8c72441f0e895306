"""Chains of method calls, such as `ds.shuffle(100).take(5)`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpudoctor.source.site import Site


def start_of(chain: Site) -> Site:
    """What the first method is called on."""
    while chain.receiver:
        chain = chain.receiver
    return chain
