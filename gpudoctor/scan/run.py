"""Check many files on all cores."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress

from gpudoctor.core.budget import Budget
from gpudoctor.scan.check import check_file, kind_of
from gpudoctor.scan.images import Decoder
from gpudoctor.scan.paths import ScanError, each_once, files_in, size_of
from gpudoctor.scan.report import FileReport, Kind, Report

Path = str | os.PathLike[str]
Progress = Callable[[float, int, int], None]  # the share that is done, the files done, and all the files


def scan(paths: Path | Iterable[Path], *, budget: Budget | None = None, progress: Progress | None = None) -> Report:
    """Check files, folders and globs. An interrupt or a spent budget gives the report so far.

    Raises ScanError for a path that matches nothing, and when there is nothing of a kind that we can check.
    """
    named = [os.fspath(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    files = each_once(file for path in named for file in files_in(path))
    report = scan_files(files, budget=budget, progress=progress)
    if not report.files and report.complete:
        raise ScanError(f"Found no TFRecord, image or WAV file in {', '.join(named) or 'an empty list of paths'}.")
    return report


def scan_files(
    files: list[str],
    kind: Kind | None = None,
    *,
    decoder: Decoder | None = None,
    budget: Budget | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check exactly these files. With a `kind`, each is judged as one of that kind, whatever its name."""
    started = time.monotonic()
    work = _Work(files, kind, decoder or Decoder(), budget or Budget())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ThreadPoolExecutor(cores, "gpudoctor-scan")  # reading, CRCs and inflating all release the GIL
    try:
        pending = {pool.submit(work.run, worker) for worker in range(min(cores, len(files)))}
        while pending and not work.budget.spent:
            done, pending = wait(pending, min(0.1, work.budget.left), FIRST_EXCEPTION)
            for future in done:
                future.result()
            if progress:
                progress(work.share_done(), len(work.reports), len(files))
    except KeyboardInterrupt:
        pass
    finally:
        work.stopped = True
        pool.shutdown(wait=False)  # a read from a stalled mount may never return
    reports = dict(work.reports)
    checked = tuple(report for path in files if (report := reports.get(path)))
    return Report(checked, len(files) - len(reports), len(reports) - len(checked), time.monotonic() - started)


class _Stopped(Exception):
    pass


class _Work:
    """The files of one scan, which the workers take from one queue."""

    def __init__(self, files: list[str], kind: Kind | None, decoder: Decoder, budget: Budget) -> None:
        self._count, self._queue, self._kind, self._decoder = len(files), iter(files), kind, decoder
        self._under_way: dict[int, float] = {}  # by worker: the share of its file that it has read
        self.budget = budget
        self.reports: dict[str, FileReport | None] = {}
        self.stopped = False

    def run(self, worker: int) -> None:
        with suppress(_Stopped):
            for path in self._queue:
                if self.stopped:
                    return
                self.reports[path] = self._check(path, worker)
                self._under_way[worker] = 0

    def share_done(self) -> float:
        return min((len(self.reports) + sum(list(self._under_way.values()))) / self._count, 1)

    def _check(self, path: str, worker: int) -> FileReport | None:
        def tick(count: int) -> None:
            if self.stopped:
                raise _Stopped
            self._under_way[worker] = min(self._under_way.get(worker, 0) + count / (size or 1), 1)

        kind, size = self._kind or kind_of(path), size_of(path)
        return check_file(path, size, kind, self._decoder, tick) if kind else None
