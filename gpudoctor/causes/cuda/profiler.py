"""The profiler is refused the GPU's counters, or cannot profile unified memory."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.core.diagnosis import Edit, Fix

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_REFUSED = "The profiler may not read the GPU's performance counters"
_CONTROL_PANEL = (
    "In Windows, open the NVIDIA Control Panel as administrator and tick Desktop → Enable Developer Settings. Under "
    "Developer → Manage GPU Performance Counters, allow access to all users."
)
_MODULE_OPTION = (
    "put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in `/etc/modprobe.d/nvidia-profiling.conf`, "
    "run `sudo update-initramfs -u`, and reboot."
)
_STEPS = {
    "windows": [_CONTROL_PANEL, "Or run the profiler as administrator."],
    "wsl": [_CONTROL_PANEL, "Then run `wsl --shutdown`. `sudo` inside WSL is not enough."],
    "linux": ["On Linux, run the profiler with `sudo`.", f"To allow all users, {_MODULE_OPTION}"],
    "container": ["Start the container with `--cap-add=SYS_ADMIN`.", f"Or, on the host, {_MODULE_OPTION}"],
}
_OFF = "--unified-memory-profiling off"
_NVPROF = re.compile(r"""(?<![\w.-])nvprof(?:\.exe)?["']?(?=\s)""")
_UNIFIED_OPTION = re.compile(r"\s--unified-memory-profiling[ =]\S+")
_NO_PROFILE = "If you did not mean to profile, pass `profile_batch=0` to the `TensorBoard` callback."


def _says_unified(match: Match) -> Finding:
    profiled = re.search(r"is profiling process \d+, command: (.{1,200}?)(?: ?==|$)", match.report.text, re.MULTILINE)
    steps = [
        f"Run `nvprof {_OFF} {profiled[1] if profiled else '…'}`.",
        "To profile unified memory too, run it as root.",
    ]
    return Finding("nvprof cannot profile unified memory here, so turn that part off", remedies=steps)


def _without_unified_memory(scene: Scene) -> Fix | None:
    """Run the user's own command again, or the whole cell if that is a script."""
    cell = scene.code.history.cells[-1]
    lines = [line.strip() for line in cell.source.replace("\\\n", " ").splitlines() if _NVPROF.search(line)]
    commands = [line for line in lines if line.startswith("!")]
    original = cell.source if cell.source.startswith("%%") else "\n".join(commands)
    changed = _turned_off(original)
    if changed == original:
        return None
    edit = Edit(cell.raw, _turned_off(cell.raw), cell.number, cell.id)
    return Fix("Profile again, without unified memory", changed, edits=(edit,), grade="exact")


def _turned_off(commands: str) -> str:
    return _NVPROF.sub(rf"\g<0> {_OFF}", _UNIFIED_OPTION.sub("", commands))


def _examine(scene: Scene, match: Match) -> Finding | None:
    from gpudoctor.system.platform import read_platform, read_text

    if "unified" in match.text.lower():
        return Finding(fixes=[_without_unified_memory(scene)], settles=False)
    if "busy" in match or "beyond" in match:
        return None
    platform = read_platform()
    if platform.service:
        steps = [f"Only {platform.service} can allow this. Trace without counters, or profile on your own machine."]
    else:
        # A container under WSL still gets its permission from Windows.
        steps = _STEPS.get(platform.system if platform.system != "linux" else platform.kind, [])
    is_restricted = "RmProfilingAdminOnly: 1" in read_text(Path("/proc/driver/nvidia/params"))
    evidence = ["The driver keeps the counters for administrators (`RmProfilingAdminOnly: 1`)."] * is_restricted
    is_refusal = match.report.has(
        "ERR_NVGPUCTRPERM", "permission to", "privilege", "error 35", "Internal profiling error"
    )
    return Finding(evidence=evidence, remedies=steps, settles=is_restricted and is_refusal, probed=is_restricted)


def _is_the_only_failure(match: Match) -> bool:
    """TensorFlow logs the refusal and trains on, so it never explains a later error."""
    return match.passage.kind == "error" or not match.report.errors


def _is_about_profiling(match: Match) -> bool:
    return match.report.has("{nvprof|profiling} is not supported on devices")


def _says_beyond(match: Match) -> Finding:
    step = "Use Nsight Systems (`nsys profile`) to trace, and Nsight Compute (`ncu`) for counters."
    return Finding(f"nvprof cannot do this on a GPU of compute capability {match['beyond']} or more", remedies=[step])


def _for_a_refusal(match: Match) -> Sequence[str]:
    if match.report.has("CUPTI_ERROR_INSUFFICIENT", "cupti{call}: error 35", "to run libcupti"):
        return [*_STEPS["linux"], *_STEPS["container"][:1], _CONTROL_PANEL, _NO_PROFILE]
    return CAUSE.remedies


def _says_busy(match: Match) -> Finding:
    step = "Stop the other profiler or monitor (`dcgmi profile --pause` for DCGM), and profile again."
    return Finding("Another tool is using the GPU's performance counters", remedies=[step])


CAUSE = Cause(
    id="cuda.profiler",
    summary=_REFUSED,
    explanation=(
        "Since driver 418, only administrators may read the GPU's performance counters, unless that is changed. "
        "The program itself runs as usual without the profiler."
    ),
    check="On Linux, `grep RmProfilingAdminOnly /proc/driver/nvidia/params` prints 1.",
    remedies=[
        f"{_CONTROL_PANEL} This also holds for WSL.",
        f"On Linux, run the profiler with `sudo`, or {_MODULE_OPTION}",
        _STEPS["container"][0],
        _NO_PROFILE,
    ],
    signs=[
        Sign("ERR_NVGPUCTRPERM", PROOF, advice=_for_a_refusal),
        Sign(
            "does not have permission to {profile on the target|access NVIDIA GPU Performance}",
            PROOF,
            advice=_for_a_refusal,
        ),
        Sign("CUPTI_ERROR_INSUFFICIENT_PRIVILEGES", LIKELY, when=_is_the_only_failure, advice=_for_a_refusal),
        Sign("cupti{call}: error 35", LIKELY, when=_is_the_only_failure, advice=_for_a_refusal),
        Sign("Insufficient privilege to run libcupti", LIKELY, when=_is_the_only_failure, advice=_for_a_refusal),
        Sign("Internal profiling error {code:int}:{status:int}", STRONG, advice=_for_a_refusal),
        Sign("Error: CUDA profiling error", LIKELY, advice=_for_a_refusal),
        Sign(
            "CUPTI_ERROR_{status}",
            LIKELY,
            "The profiler cannot trace the GPU: `CUPTI_ERROR_{status}`",
            at_startup=True,
            advice=_NO_PROFILE,
            gives_way=True,
        ),
        Sign(
            "cupti{call}: error 999",
            LIKELY,
            "The profiler cannot trace the GPU",
            at_startup=True,
            advice=_NO_PROFILE,
            gives_way=True,
        ),
        Sign("is not supported on devices with compute capability {beyond}", STRONG, _says_beyond, _is_about_profiling),
        Sign("unified memory profiling failed", PROOF, _says_unified),
        Sign("Profiling failed because a driver resource was {busy=unavailable|busy}", STRONG, _says_busy),
        Sign(
            "CUPTI_ERROR_{busy=MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED|HARDWARE_BUSY}", STRONG, _says_busy, at_startup=True
        ),
        Sign(
            "cupti{call}: ignored due to a previous error",
            POSSIBLE,
            "The profiler cannot trace the GPU",
            at_startup=True,
            advice=_NO_PROFILE,
        ),
        Sign(
            "Another {profiling session active|profiler session active|profile session running|profiler is running}",
            LIKELY,
            "A profiler is already running in this process",
            _is_the_only_failure,
            advice="Call `tf.profiler.experimental.stop()` first, or restart the kernel.",
        ),
    ],
    examine=_examine,
)
