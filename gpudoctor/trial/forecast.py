"""What the real run will need, and what to do if the host will not wait that long."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass

from gpudoctor.core.diagnosis import Evidence, Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import duration, size
from gpudoctor.probes import backends
from gpudoctor.scene.scene import Scene
from gpudoctor.system.platform import read_platform
from gpudoctor.trial.clock import Cost

_LONGEST_SESSION = 12 * 3600  # on Kaggle with a CPU or GPU, and on Colab without Pro+
_BACKUP_FOLDERS = {"Kaggle": "/kaggle/working/backup", "Colab": "/content/drive/MyDrive/backup"}
_KEEPING_IT = {
    "Kaggle": "needs the notebook's Persistence set to Files, so that the backup outlives the session",
    "Colab": "needs Google Drive to be mounted, so that the backup outlives the session",
}


@dataclass(frozen=True)
class Forecast:
    cost: Cost
    is_lower_bound: bool
    peak_memory: int  # 0 where the allocator keeps no count

    def rows(self) -> list[Evidence]:
        about = "At least" if self.is_lower_bound else "About"
        unknown = ", as the length of some data or of a loop is not known" if self.is_lower_bound else ""
        rows = [Evidence(f"{about} {duration(self.cost.seconds)}{unknown}.", "Time")]
        if self.peak_memory:
            backend = backends.active()
            peak = f"{'About' if backend.can_reset_peak else 'At most'} {size(self.peak_memory)} at its peak"
            rows.append(Evidence(f"{peak}, in {backend.title}'s allocator.", "Memory"))
        if self.cost.disk > 0:
            rows.append(Evidence(f"{about} {size(self.cost.disk)}, and {size(_free_disk())} is free.", "Disk"))
        return rows

    def warnings(self) -> list[str]:
        warnings = []
        if outlasts_the_session(self.cost):
            warnings.append(
                f"{read_platform().service} ends a session after {duration(_LONGEST_SESSION)} at most. "
                "With a `BackupAndRestore` callback, the next session goes on from the last epoch."
            )
        if self.cost.disk > _free_disk():
            warnings.append(
                "The disk would fill up. Keep fewer checkpoints, as with one name and `save_best_only=True`."
            )
        return warnings


def outlasts_the_session(cost: Cost) -> bool:
    return read_platform().service is not None and cost.seconds > _LONGEST_SESSION


def backup_fix(scene: Scene) -> Fix | None:
    """The fix that adds `BackupAndRestore` to the `fit` of this scene."""
    call, service = scene.call, read_platform().service
    if not (call and call.site and service):
        return None
    callbacks = call.arguments.get("callbacks", [])
    if type(callbacks) not in (list, tuple) or any(is_a(callback, "BackupAndRestore") for callback in callbacks):
        return None
    backup = f'{scene.code.spell("keras.callbacks.BackupAndRestore")}("{_BACKUP_FOLDERS[service]}")'
    site = call.site_of("callbacks")
    change = (
        site.wrap("[*", f", {backup}]") if site and callbacks else call.site.set_argument("callbacks", f"[{backup}]")
    )
    return scene.code.fix("Back up the training after each epoch", change, consequences=[_KEEPING_IT[service]])


def reset_peak_memory() -> None:
    backends.active().reset_peak()


def peak_memory() -> int:
    """The peak of the fullest accelerator, or else of the CPU."""
    memory = backends.active().memory()
    peaks = [usage.peak for device, usage in memory.items() if "CPU" not in device]
    return max(peaks or (usage.peak for usage in memory.values()), default=0)


def _free_disk() -> int:
    return shutil.disk_usage(os.getcwd()).free
