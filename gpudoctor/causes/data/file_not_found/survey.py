"""What exists in place of a missing path, and which of the other files that are read are missing too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.probes.nearest_path import exists, in_other_splits, names_another_file, nearest
from gpudoctor.scene.media_files import files_read, media_files
from gpudoctor.scene.record_files import record_files

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


@dataclass(frozen=True)
class Survey:
    path: str  # the one that failed
    read: list[str]  # every file that is read with it, itself included
    missing: list[str]  # those of `read` that do not exist
    is_complete: bool  # there was time to look for each
    slips: list[str]  # existing paths that are spelt almost like it
    elsewhere: list[str]  # the same file in the folders of other splits

    @property
    def near(self) -> list[str]:
        """The existing paths that may have been meant."""
        return self.slips or self.elsewhere


def survey_of(scene: Scene, path: str) -> Survey:
    read = files_read(scene) or list(record_files(scene)) or media_files(scene)
    if path not in read:
        read = [path]
    missing = [file for file in read if not scene.budget.spent and not exists(file)] or [path]
    is_complete = not scene.budget.spent
    elsewhere = in_other_splits(path) if len(missing) == len(read) > 1 else []
    slips = nearest(path, scene.budget)
    if elsewhere:
        slips = [slip for slip in slips if not names_another_file(path, slip)]
    return Survey(path, read, missing, is_complete, slips, elsewhere)
