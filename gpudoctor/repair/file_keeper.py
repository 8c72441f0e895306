"""A cell that runs once more writes its files once more. Copy each before it is changed."""

from __future__ import annotations

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from gpudoctor.core.wording import names
from gpudoctor.repair.checkpoints import free_name
from gpudoctor.repair.guard import COMMANDS, Guard, Mode


class FileKeeper(Guard):
    def __init__(self, namespace: Mapping[str, Any], notes: list[str]) -> None:
        """It says in `notes` what it has kept."""
        super().__init__(namespace)
        self._notes = notes
        self._copies: list[str] = []
        self._is_keeping = False  # and not stopping, as it does while finished statements run again

    @contextmanager
    def watching(self, mode: Mode) -> Iterator[None]:
        self._is_keeping = mode in ("retry", "free")
        with self._on_guard(mode):
            yield

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_keeping or not (event in COMMANDS or event == "socket.connect"):
            super().see(event, arguments)

    def _lock_databases(self, stack: ExitStack) -> None:
        if not self._is_keeping:
            super()._lock_databases(stack)

    def _check_path(self, path: Any) -> None:
        if not self._is_keeping:
            super()._check_path(path)
        elif isinstance(path, str | bytes | os.PathLike) and not self._note_if_new(path):
            own = os.fsdecode(path)
            # A checkpoint is its index and the shards beside it.
            shards = glob.glob(glob.escape(own.removesuffix(".index")) + ".data-*") if own.endswith(".index") else []
            for each in (own, *shards):
                self._keep(each)

    def _keep(self, path: str) -> None:
        if not (os.path.isfile(path) or os.path.isdir(path)):
            return
        self._own_files.add(os.path.abspath(path))
        copy = free_name(os.path.normpath(path), "before-fix")
        try:
            (shutil.copytree if os.path.isdir(path) else shutil.copy2)(path, copy)
        except OSError as error:
            self._stop(f"`{path}` could not be copied before it is changed ({error.strerror})")
        self._copies.append(copy)
        self._notes[:] = [f"What the cell has replaced is kept as {names(self._copies)}."]
