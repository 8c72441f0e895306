"""`gpudoctor scan` and `%gpudoctor scan`: a progress bar, then the report as text or JSON."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TextIO

from gpudoctor.core import wording
from gpudoctor.core.printable import spelt_out
from gpudoctor.scan import ScanError, scan
from gpudoctor.view.scan_report import report_text

CLEAN, DAMAGE_FOUND, BAD_PATH, INTERRUPTED = 0, 1, 2, 130


def run_scan(paths: Sequence[str], *, as_json: bool = False, in_notebook: bool = False) -> int:
    """Scan, print the result, and return the exit code. The bar shows in a notebook or on a terminal."""
    bar = _Bar(sys.stdout if in_notebook else sys.stderr)
    shows_the_bar = (in_notebook and not as_json) or sys.stderr.isatty()
    try:
        report = scan(paths, progress=bar.draw if shows_the_bar else None)
    except ScanError as error:
        print(spelt_out(str(error)), file=sys.stderr)
        return BAD_PATH
    except KeyboardInterrupt:
        print("Interrupted while listing the files.", file=sys.stderr)
        return INTERRUPTED
    finally:
        bar.clear()
    print(json.dumps(report.to_dict(), indent=2) if as_json else report_text(report))
    if not report.complete:
        return INTERRUPTED
    return DAMAGE_FOUND if report.bad else CLEAN


class _Bar:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self._width = stream, 0

    def draw(self, share: float, done: int, total: int) -> None:
        filled = int(share * 20)
        line = f"{'▇' * filled}{'░' * (20 - filled)} {share:4.0%}  {done} / {wording.count(total, 'file')}"
        self._width = len(line)
        print(f"\r{line}", end="", file=self._stream, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=self._stream, flush=True)
