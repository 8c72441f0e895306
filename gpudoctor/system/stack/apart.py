"""Run what might crash, hang or start CUDA in a process of its own."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass

from gpudoctor.core.budget import Budget


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str
    log: str

    @property
    def complaint(self) -> str:
        """The last error that it printed, or else how it ended."""
        lines = [line.strip() for line in self.log.splitlines() if line.strip()]
        errors = [line for line in lines if line.partition(":")[0].endswith("Error")]
        if self.status < 0:
            return f"killed by signal {-self.status}"
        return (errors or lines or [f"exit status {self.status}"])[-1][:300]


def run(command: list[str], budget: Budget, most_seconds: float = 10) -> Outcome | None:
    """None if there was no time for it, or it did not finish or could not start."""
    if budget.spent:
        return None
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=min(budget.left, most_seconds),
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return Outcome(done.returncode, done.stdout, done.stderr)


def run_python(code: str, arguments: list[str], budget: Budget, most_seconds: float = 10) -> Outcome | None:
    return run([sys.executable, "-c", code, *arguments], budget, most_seconds)
