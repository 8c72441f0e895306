"""Put names to the process ids that NVML reports."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath

import psutil

from gpudoctor.core.machine import GpuProcess
from gpudoctor.system.platform import read_text

_HOST_NAMESPACE = "pid:[4026531836]"  # PROC_PID_INIT_INO, fixed in Linux


def identify(process: GpuProcess) -> GpuProcess:
    """The process with its name and owner, or unchanged when its id means nothing here."""
    is_this_kernel = process.pid == os.getpid()
    # In a container NVML may report the host's ids, which an unrelated process in here can share.
    if not is_this_kernel and _has_own_process_ids() and not uses_cuda(process.pid):
        return process
    try:
        found = psutil.Process(process.pid)
        process = replace(process, name=found.name(), started=found.create_time(), is_this_kernel=is_this_kernel)
    except psutil.Error:
        return process
    with suppress(psutil.Error):  # other users' details are private
        if found.username() == psutil.Process().username():
            process = replace(process, is_own=True, name=_with_script(found))
            process = replace(process, notebook=PurePath(found.environ().get("JPY_SESSION_NAME", "")).name or None)
    return process


def uses_cuda(pid: int) -> bool:
    """Whether a Linux process has loaded the driver's library."""
    return "/libcuda.so" in read_text(Path(f"/proc/{pid}/maps"))


def _has_own_process_ids() -> bool:
    try:
        return sys.platform == "linux" and os.readlink("/proc/self/ns/pid") != _HOST_NAMESPACE
    except OSError:
        return True


def _with_script(process: psutil.Process) -> str:
    """Such as `python train.py`, with no other argument, since arguments may hold secrets."""
    scripts = [PurePath(word).name for word in process.cmdline()[1:3] if word.endswith(".py")]
    return " ".join([process.name(), *scripts[:1]])
