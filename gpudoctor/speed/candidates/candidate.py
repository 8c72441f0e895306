"""What a candidate is made from, and what it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpudoctor.core.wording import listing
from gpudoctor.probes.pipeline import stages
from gpudoctor.source.changes import Change
from gpudoctor.speed.case import Case
from gpudoctor.speed.meter.run import Reading


@dataclass(frozen=True)
class Profile:
    case: Case
    reading: Reading  # of the cell as it is
    shares: dict[int, float]  # of the time, by the ledger's accounts
    has_a_gpu: bool

    @property
    def reads_again(self) -> bool:
        """A cache pays only from the second pass on."""
        calls, feeds = self.reading.calls_of("fit", "evaluate", "predict"), self.reading.feeds
        repeats = any(not feed.method or stage.kind == "repeat" for feed in feeds for stage in stages(feed.data))
        has_epochs = any(each.count > 1 or each.arguments.get("epochs", 1) > 1 for each in calls)
        return repeats or has_epochs or len(calls) != 1


@dataclass(frozen=True)
class Candidate:
    cause: str
    title: str
    changes: Sequence[Change]
    consequences: tuple[str, ...] = ()
    keeps_numbers: bool = True
    memory: int = 0  # the bytes that it holds where the meter cannot count them

    def joined(self, others: Sequence[Candidate]) -> Candidate:
        titles = dict.fromkeys([self.title, *(other.title for other in others)])
        return replace(
            self,
            title=listing(title[0].lower() + title[1:] if number else title for number, title in enumerate(titles)),
            changes=[change for each in (self, *others) for change in each.changes],
            consequences=tuple(dict.fromkeys(said for each in (self, *others) for said in each.consequences)),
            memory=sum(each.memory for each in (self, *others)),
        )


def together(candidates: Sequence[Candidate | None]) -> list[Candidate]:
    """One that makes all their changes, if there are any."""
    some = list(filter(None, candidates))
    return [some[0].joined(some[1:])] if some else []
