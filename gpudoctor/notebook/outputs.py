"""An output that can be replaced in place."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpudoctor.notebook.hosts import served_kernel_id

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class Output:
    def __init__(self, shell: InteractiveShell) -> None:
        self._publisher = shell.display_pub  # kept, as under %%capture the update must go where the output went
        self.id = f"gpudoctor-{os.urandom(8).hex()}"
        self._is_shown = False

    def show(self, text: str, html: str, widget: dict[str, Any] | None = None) -> None:
        data = {"text/plain": text, "text/html": html, **(widget or {})}
        self._publisher.publish(data, metadata={}, transient={"display_id": self.id}, update=self._is_shown)
        self._is_shown = True


def leave_foothold(shell: InteractiveShell) -> Output | None:
    """An empty output in the running cell, through which a script can reach the page later.

    JupyterLab draws only a cell's first 50 outputs, so a card that comes after those cannot bring itself into view.
    """
    if not served_kernel_id(shell):
        return None
    foothold = Output(shell)
    foothold.show("", "")
    return foothold
