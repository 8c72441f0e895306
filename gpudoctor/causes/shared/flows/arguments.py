"""Change what one generator is given. The user's own table stays as it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.edits.callers import Changes, set_argument, set_for_caller
from gpudoctor.edits.data import then
from gpudoctor.scene.image_flows import DEFAULTS
from gpudoctor.scene.invocations import parameter_position, passed_for

if TYPE_CHECKING:
    from gpudoctor.scene.image_flows import Flow


def sharing_the_call(flow: Flow, flows: list[Flow]) -> list[Flow]:
    """The generators that the same helper makes, this one included."""
    return [other for other in flows if other.call == flow.call]


def change_table(flow: Flow, step: str, suits_every_caller: bool) -> Changes:
    """Append a method call to the table."""
    site = flow.site_of("dataframe")
    if site is None or suits_every_caller:
        return [*then(site, step)] or [None]
    passed = passed_for(flow.code, site)
    return [*then(passed, step)] if passed != site else [None]


def change_argument(flow: Flow, keyword: str, text: str, suits_every_caller: bool = True) -> Changes:
    site, position = flow.site_of(keyword), flow.position(keyword)
    if suits_every_caller and (site is None or parameter_position(site) is None):
        return set_argument(flow.code, flow.call, keyword, text, position)
    return set_for_caller(flow.code, flow.call, keyword, text, position, repr(DEFAULTS.get(keyword)))


def in_order(flow: Flow) -> Changes:
    """Turn shuffling off, since predictions must line up with the files."""
    return [] if flow["shuffle"] is False else change_argument(flow, "shuffle", "False", suits_every_caller=False)
