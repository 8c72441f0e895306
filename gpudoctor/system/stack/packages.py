"""The versions of installed packages, from their metadata."""

from __future__ import annotations

import platform
import re
import sys
from importlib import metadata
from pathlib import Path

_REPORTED = re.compile(
    r"(?:tensorflow|tf_|keras|nvidia_)\w*|gpudoctor|numpy|protobuf|ml_dtypes|h5py|jax|torch|ipython|ipykernel|ipywidgets"
    r"|jupyterlab|notebook",
    re.IGNORECASE,
)


def installed_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def installed_versions() -> dict[str, str]:
    """What a bug report should state. It reads the names of folders, which is far quicker than their metadata."""
    packages: dict[str, str] = {}
    for folder in (path for site in sys.path for path in Path(site).glob("*.dist-info")):
        name, _, release = folder.stem.partition("-")
        if _REPORTED.fullmatch(name):
            packages.setdefault(name.lower().replace("_", "-"), release)
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    return {"python": platform.python_version(), "system": system, **dict(sorted(packages.items()))}
