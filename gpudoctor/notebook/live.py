"""An output that a thread keeps fresh. Each state is plain HTML that gives its own time, so any can be saved."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from IPython.core.displaypub import CapturingDisplayPublisher

from gpudoctor.notebook.buttons import Actions, show_buttons
from gpudoctor.notebook.outputs import Output

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class LiveOutput:
    def __init__(self, shell: InteractiveShell, text: str, html: str, actions: Actions) -> None:
        self._lock = threading.Lock()
        self._settled = threading.Event()
        self._output = Output(shell)
        self._output.show(text, html)
        if isinstance(shell.display_pub, CapturingDisplayPublisher):  # it would keep every update, and show none
            self._settled.set()
        self._buttons = show_buttons(shell, actions) if actions and not self._settled.is_set() else None

    def keep_fresh(self, refresh: Callable[[], bool], interval: float) -> None:
        """Call `refresh` on a thread of its own, until this settles or `refresh` returns False."""

        def run() -> None:
            while not self._settled.wait(interval) and refresh():
                pass

        self._thread = threading.Thread(target=run, name="gpudoctor-live", daemon=True)
        self._thread.start()

    def show(self, text: str, html: str) -> None:
        with self._lock:
            if not self._settled.is_set():
                self._output.show(text, html)

    def settle(self, last: tuple[str, str] | None = None) -> None:
        """End the refreshing and take the buttons away. `last` is the text and HTML to leave, if they are new."""
        self._settled.set()
        self._thread.join(0.05)  # a reading that hangs must not hold up the next cell
        with self._lock:
            if last:
                self._output.show(*last)
            if self._buttons:
                self._buttons.remove()
