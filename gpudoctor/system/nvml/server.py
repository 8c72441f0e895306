"""NVML's process. It answers each line of JSON with a reading, and ends with its input."""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress
from dataclasses import asdict

from gpudoctor.system.nvml.calls import Driver


def serve() -> None:
    if sys.platform != "win32":
        import resource

        if os.fork():
            os._exit(0)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers, lock = os.fdopen(os.dup(1), "w"), threading.Lock()
    os.dup2(2, 1)  # NVML prints some warnings

    def say(message: object) -> None:
        with lock:
            print(json.dumps(message), file=answers, flush=True)

    driver = Driver(say)
    with suppress(OSError):
        for question in map(json.loads, sys.stdin):
            say(asdict(driver.read(question["patience"], question["avoid"])))
    os._exit(0)  # a call may still hang, and the library's own exit code with it
