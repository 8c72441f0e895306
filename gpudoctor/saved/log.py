"""Diagnose a log, however long, which may hold the output of several workers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from gpudoctor.causes.weigh import Suspect, rank
from gpudoctor.core.diagnosis import Diagnosis, Evidence
from gpudoctor.diagnose import from_text
from gpudoctor.parse import Report, parse
from gpudoctor.parse.report import MOST_CHARACTERS
from gpudoctor.saved.condense import BLOCK_BYTES, condense
from gpudoctor.saved.json_log import unwrapped

_CUT = Evidence("The log is long, so only the lines around its errors and its end were weighed.", "Input")


@dataclass(frozen=True)
class Log:
    name: str
    text: str
    was_cut: bool = False

    @classmethod
    def of_blocks(cls, name: str, blocks: Iterable[str]) -> Log:
        return cls(name, *condense(block.encode(errors="replace") for block in unwrapped(blocks)))

    @classmethod
    def of_text(cls, text: str) -> Log:
        if len(text) <= MOST_CHARACTERS:
            return cls("", "".join(unwrapped([text])))
        return cls.of_blocks("", (text[at : at + BLOCK_BYTES] for at in range(0, len(text), BLOCK_BYTES)))

    @cached_property
    def report(self) -> Report:
        return parse(self.text)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return rank(self.report)

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        diagnosis = from_text(self.report, self.suspects)
        return replace(diagnosis, evidence=(*diagnosis.evidence, _CUT)) if diagnosis and self.was_cut else diagnosis
