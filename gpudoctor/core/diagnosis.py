"""What gpudoctor says about a failure. Plain data: these records hold no frames, tensors or models."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from gpudoctor.core.machine import Framework, Holder, Machine

# confirmed: a probe saw it. likely: the text or the source. undecided: see `candidates`. unknown: nothing explains it.
Confidence = Literal["confirmed", "likely", "undecided", "unknown"]
# exact: the only repair that keeps the meaning. likely: the usual one. guess: only the user can tell.
Grade = Literal["exact", "likely", "guess"]
APPLY = "%%gpudoctor apply "  # and then the id of a fix
TRIAL_PASSED, TRIAL_UNFINISHED = "trial.passed", "trial.unfinished"  # they stand in the place of a cause
BATCH = "Batch"  # labels the estimate of what would fit, which a trial replaces with a measurement


@dataclass(frozen=True)
class Location:
    """A line of the user's code, in a cell or else in a file."""

    line: int
    cell: int | None = None
    file: str | None = None
    source: str = ""
    cell_starts: str = ""  # the cell's first line, where its number is no longer on the screen

    def __str__(self) -> str:
        if self.cell_starts:
            return f"line {self.line} of the cell that starts with “{self.cell_starts}”"
        place = f"cell [{self.cell}]" if self.cell is not None else self.file or "a cell"
        return f"{place}, line {self.line}"


@dataclass(frozen=True)
class Evidence:
    """One fact that supports the diagnosis. Names and code in `text` stand between backticks."""

    text: str
    label: str = "Evidence"


@dataclass(frozen=True)
class Edit:
    """One of the user's cells: its whole source as it last ran, and what it should be."""

    old: str
    new: str
    cell: int | None = None  # the number beside it
    cell_id: str | None = None  # where the front end gives one


@dataclass(frozen=True)
class Fix:
    """Edits to the notebook, and a cell that brings this kernel up to date with them."""

    title: str
    code: str  # empty where only Restart and Run All can do that soundly
    consequences: tuple[str, ...] = ()  # what it drops, resets, installs or stops; none means that it is safe
    kind: Literal["repair", "investigate"] = "repair"
    edits: tuple[Edit, ...] = ()
    grade: Grade = "likely"
    checked: Literal["no", "static", "tried"] = "no"
    runs: str = ""  # what `code` runs and what that costs, or why a restart is needed
    recipe: Any = field(default=None, repr=False, compare=False)  # for the kernel that made it; see repair/recipe.py

    @property
    def id(self) -> str:
        """The id by which the kernel knows the fix. Empty if its code is an ordinary cell."""
        header = self.code.partition("\n")[0]
        return header.removeprefix(APPLY) if header.startswith(APPLY) else ""

    @property
    def can_run(self) -> bool:
        """Whether a button may run it."""
        return bool(self.code) and self.grade != "guess"


@dataclass(frozen=True)
class Receipt:
    """What has become of a fix that was run."""

    fix: Fix
    state: Literal["applied", "rolled back", "undone"]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A cause that fits the text, and the check that would settle it."""

    cause: str
    summary: str
    check: str


@dataclass(frozen=True)
class LayerStep:
    """One box in the strip of layers: a name, and a shape or a size."""

    name: str
    detail: str
    at_fault: bool = False


@dataclass(frozen=True)
class Part:
    name: str
    amount: float  # in a unit that the parts of one breakdown share
    reading: str  # the amount in words, such as "1.5 GiB" or "84%"


@dataclass(frozen=True)
class Breakdown:
    """Where the memory or the time goes, which a card draws as one bar."""

    label: str
    parts: tuple[Part, ...]
    limit: Part | None = None  # what the parts should fit in, drawn as a mark on the bar

    @property
    def shares(self) -> list[tuple[Part, float]]:
        """The parts that have a size, each with its share of the whole."""
        sized = [part for part in self.parts if part.amount > 0]
        whole = sum(part.amount for part in sized)
        return [(part, part.amount / whole) for part in sized]


@dataclass(frozen=True)
class Outline:
    """The error as it may be posted in public. No field can hold a name or a value of the user's."""

    error_type: str | None = None
    wording: str = ""  # the library's known words, with its shapes and dtypes, and "…" for all else
    op: str | None = None
    device: str | None = None
    raised_in: tuple[str, ...] = ()  # the innermost lines of TensorFlow or Keras


@dataclass(frozen=True)
class Diagnosis:
    """The cause of one failure. In every sentence, names and code stand between backticks."""

    cause: str
    headline: str
    confidence: Confidence
    # What brought it to light.
    trigger: Literal["error", "text", "command", "crash", "silent", "trial", "speed"] = "error"
    explanation: str = ""
    error_type: str | None = None
    root_message: str = ""
    node: str | None = None
    op: str | None = None
    device: str | None = None
    failed_at: Location | None = None
    set_in: Location | None = None
    evidence: tuple[Evidence, ...] = ()
    ignore: tuple[str, ...] = ()  # parts of the error that mislead, each as a sentence
    layers: tuple[LayerStep, ...] = ()
    breakdown: Breakdown | None = None
    candidates: tuple[Candidate, ...] = ()  # best first; only when the confidence is "undecided"
    fixes: tuple[Fix, ...] = ()  # best first
    remedies: tuple[str, ...] = ()  # what to do about what was seen, best first; empty if nothing fits
    machine: Machine | None = None  # absent when the text came from another machine
    holders: tuple[Holder, ...] = ()  # the largest variables, on memory cards
    details: str = ""  # for a question, where no fix can run; it holds the user's code
    native_log: str = ""
    full_error: str = ""
    outline: Outline = Outline()
    framework: Framework | None = None  # the one that failed, where the error shows it

    @property
    def has_a_cure(self) -> bool:
        """Whether a button can repair it."""
        return any(fix.kind == "repair" and fix.can_run for fix in self.fixes)

    @property
    def is_a_fault(self) -> bool:
        """False for a trial that found none."""
        return self.cause not in (TRIAL_PASSED, TRIAL_UNFINISHED)

    def to_dict(self) -> dict[str, Any]:
        """The diagnosis as data that `json.dumps` accepts."""
        return as_data(self)

    def __str__(self) -> str:
        from gpudoctor.core.card_text import card_text

        return card_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def as_data(record: Any) -> dict[str, Any]:
    """A record and those in it as dicts, without what only the kernel uses."""
    return asdict(record, dict_factory=lambda fields: {name: value for name, value in fields if name != "recipe"})
