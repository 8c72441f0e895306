"""Which front end shows this kernel's outputs, and what it can do."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal, NamedTuple

from gpudoctor.system.platform import read_platform

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class Host(NamedTuple):
    name: Literal["jupyter", "kaggle", "colab", "vscode", "terminal"]
    shows_html: bool = True  # and widgets, and it can replace an output in place
    inserts_cells: bool = False  # from a button in an output; otherwise a widget runs the fix in the kernel


JUPYTER = Host("jupyter", inserts_cells=True)
KAGGLE = Host("kaggle", inserts_cells=True)  # its editor is JupyterLab
COLAB = Host("colab")  # each output is a frame of its own, out of the notebook's reach
VSCODE = Host("vscode")
TERMINAL = Host("terminal", shows_html=False)
_SERVED_CONNECTION_FILE = r"\bkernel-([0-9a-f-]{36})\.json$"


def detect_host(shell: InteractiveShell) -> Host:
    """The host of the request that is running. One kernel can serve several, so ask each time."""
    if getattr(shell, "kernel", None) is None:
        return TERMINAL
    request = getattr(shell, "parent_header", None) or {}
    if str((request.get("metadata") or {}).get("cellId")).startswith("vscode-notebook-cell:"):
        return VSCODE  # first, as it can attach to Kaggle's and Colab's kernels
    if read_platform().service == "Kaggle":
        return KAGGLE  # before Colab, whose image it is built on
    if any(kind.__module__.startswith("google.colab") for kind in type(shell).__mro__):
        return COLAB
    return JUPYTER


def served_kernel_id(shell: InteractiveShell) -> str | None:
    """This kernel's id, if the page comes from the Jupyter server that started it. Kaggle's page may not."""
    if detect_host(shell) is not JUPYTER:
        return None
    application = shell.kernel.parent  # type: ignore[attr-defined]
    named = re.search(_SERVED_CONNECTION_FILE, getattr(application, "connection_file", ""))
    return named[1] if named else None
