"""Puts cards in front of the user, in the form that their host can show."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.card_rows import checkup_fixes
from gpudoctor.core.card_text import card_text, checkup_text, receipt_text, terminal_width
from gpudoctor.notebook.hosts import detect_host
from gpudoctor.notebook.outputs import Output
from gpudoctor.view.card import card_html, checkup_html, report_html, reveal_html
from gpudoctor.view.fixes import receipt_html

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from gpudoctor.core.checkup import Checkup
    from gpudoctor.core.diagnosis import Diagnosis, Fix, Receipt
    from gpudoctor.core.machine import Machine
    from gpudoctor.notebook.fix_runner import FixRunner
    from gpudoctor.notebook.panels import MachinePanel


class Card:
    """A diagnosis on show. `foothold` is another output, which the page may have drawn even if it skips this one."""

    def __init__(
        self, shell: InteractiveShell, offer: Callable[[Sequence[Fix]], None], *, reveal: bool, foothold: Output | None
    ) -> None:
        self._shell = shell
        self._host = detect_host(shell)
        self._output = Output(shell)
        self._offer = offer
        self._should_reveal = reveal and self._host.inserts_cells
        self._foothold = foothold

    def update(self, diagnosis: Diagnosis, *, looking: bool = False) -> None:
        """Replace the card. A terminal cannot, so it prints only a final one."""
        if self._host.shows_html:
            text = card_text(diagnosis)
            html = card_html(diagnosis, insert=self._host.inserts_cells, looking=looking, element_id=self._output.id)
            if self._should_reveal and not looking:
                self._show_and_reveal(diagnosis, text, html)
            else:
                self._output.show(text, html)
            self._offer(() if looking else diagnosis.fixes)
        elif not looking:
            _print_card(card_text(diagnosis, terminal_width()), diagnosis.fixes)

    def _show_and_reveal(self, diagnosis: Diagnosis, text: str, html: str) -> None:
        """The script is taken away again at once, so a saved notebook cannot scroll the page."""
        cell_number = len(self._shell.user_ns.get("_ih", ())) - 1
        script = reveal_html(diagnosis, self._output.id, cell_number)
        self._output.show(text, html + script)
        self._output.show(text, html)
        if self._foothold:
            self._foothold.show("", script)
            self._foothold.show("", "")


class ReceiptOutput:
    """What has become of a fix, above the output of its code."""

    def __init__(self, shell: InteractiveShell, receipt: Receipt) -> None:
        self._host, self._output, self._receipt = detect_host(shell), Output(shell), receipt
        self._show()

    def update(self, **fields: Any) -> None:
        earlier, self._receipt = self._receipt, replace(self._receipt, **fields)
        if self._receipt != earlier:
            self._show()

    def _show(self) -> None:
        if self._host.shows_html:
            self._output.show(receipt_text(self._receipt), receipt_html(self._receipt, self._host.inserts_cells))
        else:
            print(receipt_text(self._receipt))


class Display:
    def __init__(self, shell: InteractiveShell, foothold: Output | None = None) -> None:
        self._shell, self._foothold = shell, foothold
        self._live: list[MachinePanel | FixRunner] = []
        self._cell_has_a_card = False

    def show(self, diagnosis: Diagnosis, *, looking: bool = False) -> Card:
        card = Card(self._shell, self._offer, reveal=not self._cell_has_a_card, foothold=self._foothold)
        self._cell_has_a_card = True
        card.update(diagnosis, looking=looking)
        return card

    def receipt(self, receipt: Receipt) -> ReceiptOutput:
        return ReceiptOutput(self._shell, receipt)

    def show_checkup(self, checkup: Checkup) -> None:
        host = detect_host(self._shell)
        if host.shows_html:
            Output(self._shell).show(checkup_text(checkup), checkup_html(checkup, insert=host.inserts_cells))
            self._offer(checkup_fixes(checkup))
        else:
            _print_card(checkup_text(checkup, terminal_width()), checkup_fixes(checkup))

    def show_report(self, markdown: str) -> None:
        if detect_host(self._shell).shows_html:
            Output(self._shell).show(markdown, report_html(markdown))
        else:
            print(markdown)

    def show_panel(self, read_machine: Callable[[], Machine], on_free: Callable[[], str] | None = None) -> None:
        """Live readings, until `settle`. A terminal gets none."""
        if detect_host(self._shell).shows_html:
            from gpudoctor.notebook.panels import MachinePanel

            self._live.append(MachinePanel(self._shell, read_machine, on_free))

    def settle(self) -> None:
        """A new cell starts: leave each live output as it stands, without its buttons and its thread."""
        self._cell_has_a_card = False
        for panel in [each for each in self._live if not each.is_busy]:
            self._live.remove(panel)
            panel.settle()

    def _offer(self, fixes: Sequence[Fix]) -> None:
        if any(fix.can_run for fix in fixes) and not detect_host(self._shell).inserts_cells:
            from gpudoctor.notebook.fix_runner import FixRunner

            self._live.append(FixRunner(self._shell, fixes))


def _print_card(text: str, fixes: Sequence[Fix]) -> None:
    print(f"\n{text}")
    if fixes:  # a terminal has no buttons
        print("\n  `%gpudoctor fix N` puts fix N at the prompt, ready to run.")
