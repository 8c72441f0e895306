"""From the record of a dead kernel to its diagnosis."""

from __future__ import annotations

import re
from dataclasses import replace

from gpudoctor.causes.memory.host_oom import CAUSE as HOST_OOM
from gpudoctor.causes.memory.host_oom import IN_BATCHES
from gpudoctor.core.diagnosis import Diagnosis, Evidence
from gpudoctor.core.machine import Gpu, Machine, Ram
from gpudoctor.core.wording import shorten, size
from gpudoctor.diagnose import from_text, of_cause
from gpudoctor.notebook.crash_site import stack_in, whereabouts
from gpudoctor.notebook.elsewhere import diagnose_here, suspects_in
from gpudoctor.notebook.native_log import LASTING, decisive_lines, without_python_errors
from gpudoctor.notebook.recorder.records import Record, is_nearly_full
from gpudoctor.parse import parse
from gpudoctor.parse.frames import Frame
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History

_FATAL = re.compile(r"^Fatal Python error: (.+)", re.M)
_CHECK_FAILED = re.compile(r"Check failed: .*|(?<=what\(\):  ).*")
_COMMENT = re.compile(r"(?<!\S)#.*")
_ENDS_ITSELF = re.compile(r"\b_exit\(|\bkill\(\s*(?:os\.)?getpid\(\)")
_KILL_COMMAND = re.compile(r"(?<![\w.-])(?:kill|pkill|killall) +([^;&|\n]+)")
_THE_KERNEL = re.compile(r"-1|\$PPID|.*getpid\(.*|i?python[\d.]*|ipykernel\w*|jupyter\S*")
_DEATHS = {
    "Aborted": "The kernel aborted in native code",
    "Segmentation fault": "The kernel died of a segmentation fault",
    "Bus error": "The kernel died of a bus error",
    "Illegal instruction": "The kernel died on an instruction that this CPU lacks",
    "Floating": "The kernel died of an arithmetic fault in native code",
}
_AFTER_A_FAULT = (
    "Check the shapes and values that the cell passes on. Compiled code may crash on bad ones, and raise no error.",
    "Run `%gpudoctor` to check that TensorFlow, CUDA and cuDNN suit each other. A mismatch can crash like this.",
)
_AFTER_A_KILL = (
    "Run `%gpudoctor watch` before the cell, to see whether memory climbs.",
    "Look in the Jupyter server's log, in `dmesg` or in your scheduler's log for what stopped it.",
)


def diagnose_crash(record: Record, seconds: float) -> Diagnosis | None:
    """None if the kernel may just have been restarted."""
    cell = record["cell"] and Cell(record["cell"]["number"], record["cell"]["source"])
    trace = record["fault"] or "".join(record["log"].partition("Fatal Python error: ")[1:])  # the user's own handler
    diagnosis = _fault(record, trace, cell, seconds) if _FATAL.search(trace) else _kill(record, cell)
    if diagnosis is None:
        return None
    stack = stack_in(trace) or [Frame(*frame) for frame in record["stack"]]
    failed_at, inside = whereabouts(cell, stack) if cell else (None, [Evidence("No cell was running.", "Kernel")])
    ram = record["ram"] and Ram(**record["ram"])
    gpus = tuple(Gpu(**fields) for fields in record["gpus"])
    return replace(
        diagnosis,
        trigger="crash",
        failed_at=failed_at,
        evidence=(*diagnosis.evidence, *inside),
        machine=Machine(gpus, ram=ram, notes=("This is the last reading before the kernel died.",)) if ram else None,
        native_log=record["log"],
        full_error=record["fault"],
    )


def _fault(record: Record, trace: str, cell: Cell | None, seconds: float) -> Diagnosis:
    signal = _FATAL.findall(trace)[0]
    death = next((said for name, said in _DEATHS.items() if signal.startswith(name)), f"The kernel died: {signal}")
    lines = without_python_errors(record["log"].partition("Fatal Python error: ")[0]).splitlines() if cell else []
    fatal = next((found[0] for line in lines[::-1] if (found := _CHECK_FAILED.search(line))), "")
    last_words = shorten(fatal or "".join(lines[-1:]), 300)
    if explained := _explain(lines, record["earlier_log"], fatal, History([cell or Cell(0, "")]), seconds):
        return replace(explained, evidence=(Evidence(f"{death}.", "Kernel"), *explained.evidence))
    return Diagnosis(
        "unknown",
        f"{death}: `{last_words}`" if fatal else death,
        "unknown",
        root_message=last_words if fatal else "",
        evidence=(Evidence(last_words, "Last logged"),) if last_words and not fatal else (),
        remedies=_AFTER_A_FAULT,
    )


def _explain(lines: list[str], earlier_log: str, fatal: str, history: History, seconds: float) -> Diagnosis | None:
    """The machine's faults count wherever the cell logged them. Any other counts only in the fatal line."""
    earlier = decisive_lines(earlier_log, suspects_in(parse("\n".join(lines))))
    report = parse("\n".join([*earlier, *lines]))
    in_last_words = {suspect.cause.id for suspect in suspects_in(parse(fatal))}
    suspects = [
        suspect
        for suspect in suspects_in(report)
        if suspect.cause.id in in_last_words or suspect.cause.id.startswith((*LASTING, "memory."))
    ]
    diagnosis = diagnose_here(report, suspects, history, seconds)
    return diagnosis if diagnosis and diagnosis.cause != "unknown" else None


def _kill(record: Record, cell: Cell | None) -> Diagnosis | None:
    before, after = record["oom_kills"]
    ram = record["ram"]
    if record["witnessed"] and None not in (before, after) and after > before:
        counted = Evidence("Linux counted an out-of-memory kill at the moment that the kernel died.")
        return replace(_out_of_memory(record), confidence="confirmed", evidence=(counted,))
    if cell is None or _restarts_the_kernel(cell, record["pid"]):
        return None
    if is_nearly_full(ram) and (ram["this_kernel"] or 0) > ram["total"] / 2:
        reading = f"{size(ram['used'])} of {size(ram['total'])} was in use, {size(ram['this_kernel'])} by the kernel."
        return replace(_out_of_memory(record), evidence=(Evidence(reading),))
    if not record["witnessed"]:
        return None
    no_sign = Evidence("There is no sign of a crash, or that memory had run out.")
    headline = "The kernel was killed, or exited, in the middle of a cell"
    return Diagnosis("unknown", headline, "unknown", evidence=(no_sign,), remedies=_AFTER_A_KILL)


def _restarts_the_kernel(cell: Cell, pid: int) -> bool:
    """People restart a kernel by killing it from a cell. A `kill` of some other process does not count."""
    code = _COMMENT.sub("", cell.raw)
    own_ids = {str(pid), *re.findall(r"(\w+) *= *(?:os\.)?getpid\(\)", code)}
    targets = [arguments.split()[-1].strip("\"')") for arguments in _KILL_COMMAND.findall(code) if arguments.strip()]
    return bool(_ENDS_ITSELF.search(code)) or any(
        _THE_KERNEL.fullmatch(target) or target.strip("${}") in own_ids for target in targets
    )


def _out_of_memory(record: Record) -> Diagnosis:
    """The log may say what was filling the RAM."""
    report = parse(f"{without_python_errors(record['log'])}\nKilled")
    from_log = from_text(report, [suspect for suspect in suspects_in(report) if suspect.cause is HOST_OOM])
    if from_log and from_log.cause == HOST_OOM.id:
        return from_log
    headline = "The kernel was killed because the RAM ran out"
    return replace(of_cause(HOST_OOM, "likely"), headline=headline, remedies=(IN_BATCHES,))
