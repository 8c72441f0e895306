"""The ipywidgets for buttons on hosts where nothing else can reach the kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets

from gpudoctor.view.controls import WIDGET_CLASS


class Controls:
    """Some HTML above a row of buttons, and optionally an area for output."""

    def __init__(self, buttons: Mapping[str, Callable[[], None]], *, with_output: bool = False) -> None:
        self._html = ipywidgets.HTML(layout={"margin": "0", "width": "100%"})
        self._buttons = [_button(label, action) for label, action in buttons.items()]
        self.output: Any = ipywidgets.Output() if with_output else None
        row = ipywidgets.HBox(self._buttons, layout={"flex_flow": "row wrap"})
        self._box = ipywidgets.VBox([self._html, row, *([self.output] if with_output else [])])
        self._box.add_class(WIDGET_CLASS)

    @property
    def view(self) -> dict[str, Any]:
        """The part of a display message that shows these widgets."""
        reference = {"version_major": 2, "version_minor": 0, "model_id": self._box.model_id}
        return {"application/vnd.jupyter.widget-view+json": reference}

    def show(self, html: str) -> None:
        self._html.value = html

    def enable(self, enabled: bool) -> None:
        for button in self._buttons:
            button.disabled = not enabled

    def close(self) -> None:
        _close(self._box)


def _button(label: str, action: Callable[[], None]) -> Any:
    button = ipywidgets.Button(description=label, layout={"width": "auto", "margin": "0 6px 4px 0"})
    button.on_click(lambda _: action())
    return button


def _close(widget: Any) -> None:
    """A widget's layout and style are widgets too, and stay registered unless each is closed."""
    parts = [*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)]
    widget.close()
    for part in parts:
        if isinstance(part, ipywidgets.Widget):
            _close(part)
