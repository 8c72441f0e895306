"""Buttons that act in the kernel, as HTML."""

from __future__ import annotations

from collections.abc import Iterable

from gpudoctor.view.markup import buttons, handlers, style_sheet

WIDGET_CLASS = "gd-controls"
# Stands just before a widget. In a notebook that is reopened without its kernel, the front end draws an error in the
# widget's place, which this hides. A `pre` is something that was printed in between.
WIDGET_GUARD = (
    "<style>:is(.jp-OutputArea-child, .output_area):has(.gd-before-widget)"
    f" + :not(:has(.{WIDGET_CLASS}, pre)) {{ display: none !important; }}</style>"
    '<span class="gd-before-widget"></span>'
)


def kernel_buttons_html(labels: Iterable[str], kernel_id: str, comm_target: str) -> str:
    """A click opens a comm to `comm_target`, with the button's label."""
    row = buttons({label: label for label in labels}, kernel=kernel_id, target=comm_target)
    return f'{style_sheet()}<div class="gd gd-bare"{handlers("press.js")}>{row}</div>'
