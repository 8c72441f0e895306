"""The kind of host that this is, which decides what a remedy looks like."""

from __future__ import annotations

import os
import platform
import sys
from pathlib import Path
from typing import Literal, NamedTuple

_SYSTEMS: dict[str, Literal["windows", "macos"]] = {"win32": "windows", "darwin": "macos"}


class Platform(NamedTuple):  # a dataclass would add a millisecond to `%load_ext`
    system: Literal["linux", "wsl", "windows", "macos"]
    service: Literal["Colab", "Kaggle"] | None = None
    in_container: bool = False
    in_conda: bool = False
    is_arm: bool = False

    @property
    def kind(self) -> str:
        """The one word that matters most to how GPUs and drivers get here."""
        return self.service or ("container" if self.in_container else self.system)

    @property
    def library_variable(self) -> str:
        """The variable that lists folders to load native libraries from."""
        return "PATH" if self.system == "windows" else "LD_LIBRARY_PATH"


def read_platform() -> Platform:
    # Kaggle's image is built on Colab's, so it has Colab's variable too.
    on_kaggle, on_colab = os.environ.get("KAGGLE_KERNEL_RUN_TYPE"), os.environ.get("COLAB_RELEASE_TAG")
    return Platform(
        _SYSTEMS.get(sys.platform) or ("wsl" if "microsoft" in platform.release().lower() else "linux"),
        "Kaggle" if on_kaggle else "Colab" if on_colab else None,
        "KUBERNETES_SERVICE_HOST" in os.environ or any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))),
        Path(sys.prefix, "conda-meta").is_dir(),
        platform.machine().lower() in ("aarch64", "arm64"),
    )


def read_text(path: Path) -> str:
    """A small system file, or "" where it is absent or private."""
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
