"""What a card says, row by row. The plain-text, HTML and Markdown views only lay these rows out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from gpudoctor.core.checkup import Checkup, Link
from gpudoctor.core.diagnosis import (
    TRIAL_PASSED,
    Breakdown,
    Candidate,
    Diagnosis,
    Edit,
    Fix,
    LayerStep,
    Location,
    Receipt,
)
from gpudoctor.core.machine import Framework, Gpu, GpuProcess, Holder, Machine, Ram
from gpudoctor.core.wording import capitalised, listing, size

LINK_MARKS = {"ok": "✔", "warning": "▲", "broken": "✖", "unknown": "?"}
DETAILS = "the error, shapes and ranges, as text for a question or an assistant. It holds your code."
_PLACE_LABELS = {"silent": "Seen at", "crash": "Was running", "speed": "Slowest"}


@dataclass(frozen=True)
class Gauge:
    name: str
    share: float | None  # how full, from 0 to 1
    reading: str
    specification: str = ""  # what never changes, and so is left out of live readings
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return " · ".join(filter(None, [self.reading, self.specification]))


Item = str | Gauge | Location | Candidate | Breakdown | tuple[LayerStep, ...]
Rows = dict[str, list[Item]]  # by label, in reading order


def mark(diagnosis: Diagnosis) -> str:
    return LINK_MARKS[tone(diagnosis)]


def tone(diagnosis: Diagnosis) -> str:
    if diagnosis.cause == TRIAL_PASSED and not diagnosis.remedies:
        return "ok"
    return "broken" if diagnosis.is_a_fault and diagnosis.trigger not in ("silent", "speed") else "warning"


def preface(diagnosis: Diagnosis) -> str:
    """The line above a crash's card, which under `%load_ext` would pass for that cell's own failure."""
    return "The previous kernel died, and left this record." if diagnosis.trigger == "crash" else ""


def diagnosis_rows(diagnosis: Diagnosis) -> Rows:
    rows: Rows = {"Root cause": [*origin(diagnosis)]}
    if _has_no_answer(diagnosis) and diagnosis.root_message not in diagnosis.headline:
        rows["Message"] = [diagnosis.root_message]
    if diagnosis.failed_at and diagnosis.failed_at != diagnosis.set_in:
        rows[_PLACE_LABELS.get(diagnosis.trigger, "Failed at")] = [diagnosis.failed_at]
    rows["Set in"] = [diagnosis.set_in] if diagnosis.set_in else []
    if diagnosis.breakdown and diagnosis.breakdown.shares:
        rows[diagnosis.breakdown.label] = [diagnosis.breakdown]
    for evidence in diagnosis.evidence:
        rows.setdefault(evidence.label, []).append(evidence.text)
    later: Rows = {
        "Ignore": [*diagnosis.ignore],
        "Layers": [diagnosis.layers] if diagnosis.layers else [],
        "Could be": [*diagnosis.candidates],
        **machine_rows(diagnosis.machine if diagnosis.trigger != "silent" else None, diagnosis.holders),
    }
    for label, items in later.items():
        rows.setdefault(label, []).extend(items)
    return {label: items for label, items in rows.items() if items}


def _has_no_answer(diagnosis: Diagnosis) -> bool:
    """Whether the card lacks a cause, or anything to do. Then the library's own words are the best it can offer."""
    has_a_repair = any(fix.kind == "repair" for fix in diagnosis.fixes)
    return diagnosis.cause == "unknown" or not (diagnosis.remedies or has_a_repair)


def origin(diagnosis: Diagnosis) -> list[str]:
    """The root node, op and device as one line, or nothing when none is known."""
    parts = (("node", diagnosis.node), ("op", diagnosis.op), ("on", diagnosis.device))
    line = " · ".join(f"{word} `{name}`" for word, name in parts if name)
    return [line] if line else []


def machine_rows(machine: Machine | None, holders: Iterable[Holder] = ()) -> Rows:
    rows: Rows = {
        "Machine": [*machine_items(machine)] if machine else [],
        "Variables": [f"`{holder.name}` {size(holder.size)} ({holder.kind})" for holder in holders],
    }
    return {label: items for label, items in rows.items() if items}


def machine_items(machine: Machine) -> Iterator[Gauge | str]:
    yield from (_gpu_gauge(gpu, machine.framework) for gpu in machine.gpus)
    if machine.ram:
        yield _ram_gauge(machine.ram)
    if machine.driver:
        yield f"Driver {machine.driver}" + (f", for CUDA up to {machine.driver_cuda}" if machine.driver_cuda else "")
    yield from machine.notes


def gauges(machine: Machine) -> list[Gauge]:
    """The gauges for live readings, which show only what moves."""
    return [Gauge(item.name, item.share, item.reading) for item in machine_items(machine) if isinstance(item, Gauge)]


def candidate_lines(candidate: Candidate) -> tuple[str, str]:
    return full_sentence(candidate.summary), f"To tell: {candidate.check}"


def fix_label(number: int, fix: Fix) -> str:
    return f"Fix {number}" if fix.kind == "repair" else f"Check {number}"


def standing(fix: Fix) -> str:
    """How sure a repair is, and whether it has been checked."""
    return fix.grade + {"no": "", "static": " · checked", "tried": " · tried"}[fix.checked]


def cell_label(edit: Edit) -> str:
    return f"cell [{edit.cell}]" if edit.cell else "cell"


def receipt_line(receipt: Receipt) -> str:
    title = f"“{receipt.fix.title}”"
    if receipt.state == "applied":
        return f"{LINK_MARKS['ok']} Applied {title}."
    return f"Took back {title}. The variables are as they were before it."


def checkup_fixes(checkup: Checkup) -> list[Fix]:
    """The fixes in the order of their links, as they are numbered."""
    return list(dict.fromkeys(link.fix for link in checkup.links if link.fix))


def link_summary(link: Link) -> str:
    return f"{link.found} (needs {link.needed})" if link.needed else link.found


def links(checkup: Checkup) -> Iterator[Link]:
    """The links, without the sentences that the headline or an earlier link has said."""
    said = {full_sentence(checkup.headline)}
    for link in checkup.links:
        notes = tuple(note for note in link.notes if note not in said)
        remedies = tuple(remedy for remedy in link.remedies if remedy not in said)
        said.update(remedies)
        yield replace(link, notes=notes, remedies=remedies)


def checkup_status(checkup: Checkup) -> str:
    statuses = {link.status for link in checkup.links}
    return next((status for status in ("broken", "warning", "ok") if status in statuses), "unknown")


def full_sentence(text: str) -> str:
    return capitalised(text if text.endswith((".", "?", "!")) else f"{text}.")


def _gauge(name: str, used: int | None, total: int | None, details: list[str]) -> Gauge:
    if used is None or not total:
        return Gauge(name, None, " · ".join([size(total) if total else "memory unknown", *details]))
    return Gauge(name, min(max(used / total, 0), 1), " · ".join([f"{size(used)} / {size(total)}", *details]))


def _gpu_gauge(gpu: Gpu, framework: Framework) -> Gauge:
    details = [gpu.name] if gpu.name else []
    if gpu.utilisation is not None:
        details.append(f"{gpu.utilisation}% busy")
    if gpu.temperature is not None:
        details.append(f"{gpu.temperature} °C")
    if gpu.is_hidden:
        details.append(f"hidden from {framework}")
    elif gpu.tensorflow_index not in (None, gpu.index):
        kind = "GPU" if framework == "TensorFlow" else "cuda"
        details.append(f"{framework}'s `{kind}:{gpu.tensorflow_index}`")
    gauge = _gauge(f"GPU {gpu.index}", gpu.memory_used, gpu.memory_total, details)
    capability = "compute capability {}.{}".format(*gpu.compute_capability) if gpu.compute_capability else ""
    return replace(gauge, specification=capability, notes=tuple(_gpu_notes(gpu)))


def _ram_gauge(ram: Ram) -> Gauge:
    details = ["the container's limit"] if ram.is_container_limit else []
    if ram.this_kernel is not None:
        details.append(f"this process {size(ram.this_kernel)}")
    return _gauge("RAM", ram.used, ram.total, details)


def _gpu_notes(gpu: Gpu) -> Iterator[str]:
    if memory := gpu.tensorflow_memory:
        use = f"{memory.framework} uses {size(memory.current)} (peak {size(memory.peak)})"
        reserved = gpu.reserved_by_this_kernel
        yield (
            f"{use} of the {size(reserved)} it has reserved. The reservation is not a leak." if reserved else f"{use}."
        )
    if gpu.processes:
        largest_first = sorted(gpu.processes, key=lambda process: (not process.is_this_kernel, -(process.memory or 0)))
        yield f"Held by {listing(map(_process, largest_first))}."


def _process(process: GpuProcess) -> str:
    name = process.notebook or process.name
    other = f"`{name}`" if name else "a process"
    memory = "" if process.memory is None else f", {size(process.memory)}"
    return f"{'this kernel' if process.is_this_kernel else other} (pid {process.pid}{memory})"
