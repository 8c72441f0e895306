"""NVML, asked through a process of its own, since on some drivers it segfaults or hangs."""

from __future__ import annotations

import os
import time

from gpudoctor.system.nvml.client import Client
from gpudoctor.system.nvml.readings import NO_ANSWER, Readings

_client = Client()


def read(patience: float) -> Readings:
    """Ask the driver, and give up on any one call that takes more than `patience` seconds."""
    return _client.read(patience)


def answers_within(seconds: float) -> bool:
    """Wait for the calls that were given up on. Without persistence mode, a healthy start can take seconds."""
    deadline = time.monotonic() + seconds
    while any(note.startswith(NO_ANSWER) for note in read(1.0).notes):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.1)
    return True


def start() -> None:
    """Start the process ahead of need. It leaves the driver alone until it is asked."""
    _client.start()


def stop() -> None:
    _client.stop()


def forget() -> None:
    """Start afresh, as a driver may have been installed or repaired since."""
    global _client
    earlier, _client = _client, Client()
    earlier.stop()


def has_given_up() -> bool:
    """Whether NVML has proved to be absent, or to crash whatever it is asked."""
    return _client.has_given_up


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget)  # a forked worker must not share the process, or keep it alive
