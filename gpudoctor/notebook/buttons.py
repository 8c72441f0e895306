"""A row of buttons that act in the kernel. It is an output of its own, so that no refresh can swallow a click."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from gpudoctor.notebook.hosts import served_kernel_id
from gpudoctor.notebook.outputs import Output
from gpudoctor.view.controls import WIDGET_GUARD, kernel_buttons_html

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

Actions = Mapping[str, Callable[[], None]]  # by the button's label


def show_buttons(shell: InteractiveShell, actions: Actions) -> PageButtons | WidgetButtons:
    kernel_id = served_kernel_id(shell)
    return PageButtons(shell, actions, kernel_id) if kernel_id else WidgetButtons(shell, actions)


class PageButtons:
    """Plain HTML, which reaches the kernel through its Jupyter server."""

    def __init__(self, shell: InteractiveShell, actions: Actions, kernel_id: str) -> None:
        self._actions = actions
        self._target = f"gpudoctor-{os.urandom(8).hex()}"
        self._comms = shell.kernel.comm_manager  # type: ignore[attr-defined]
        self._comms.register_target(self._target, self._press)
        self._output = Output(shell)
        self._output.show("", kernel_buttons_html(actions, kernel_id, self._target))

    def remove(self) -> None:
        self._comms.unregister_target(self._target, self._press)
        self._output.show("", "")

    def _press(self, comm: Any, message: dict[str, Any]) -> None:
        self._actions[message["content"]["data"]["button"]]()
        comm.close({"done": True})


class WidgetButtons:
    """For hosts on which only a widget can reach the kernel."""

    def __init__(self, shell: InteractiveShell, actions: Actions, *, with_output: bool = False) -> None:
        from gpudoctor.view.widgets import Controls

        self.controls = Controls(actions, with_output=with_output)
        self._guard, self._output = Output(shell), Output(shell)
        self._guard.show("", WIDGET_GUARD)
        self._output.show("", "", self.controls.view)

    def remove(self, text: str = "", html: str = "") -> None:
        """Leave this text and HTML in the widgets' place."""
        self._output.show(text, html)
        self._guard.show("", "")
        self.controls.close()
