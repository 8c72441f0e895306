"""The result of a check-up: the machine, and each link between the GPU and the framework. Plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from gpudoctor.core.diagnosis import Fix, as_data
from gpudoctor.core.machine import Holder, Machine


@dataclass(frozen=True)
class Link:
    name: str
    status: Literal["ok", "warning", "broken", "unknown"]
    found: str
    needed: str = ""
    notes: tuple[str, ...] = ()
    cause: str | None = None  # the id of the cause that this link leads to when it is broken
    remedies: tuple[str, ...] = ()  # the steps for this host
    fix: Fix | None = None


@dataclass(frozen=True)
class Checkup:
    headline: str
    machine: Machine
    links: tuple[Link, ...] = ()
    holders: tuple[Holder, ...] = ()

    @property
    def first_broken(self) -> Link | None:
        return next((link for link in self.links if link.status == "broken"), None)

    def to_dict(self) -> dict[str, Any]:
        return as_data(self)
