"""A kernel of this Python with gpudoctor loaded, driven as a front end would."""

from __future__ import annotations

import ast
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_CARD = "(lambda card: card and {**card.to_dict(), 'text': str(card)})(__import__('gpudoctor').last())"
_FIXES = "__import__('sys').modules['gpudoctor.notebook.doctor'].GPUDoctor.active.fixes"


class Died(Exception):
    """The kernel is gone."""


class Kernel:
    def __init__(self, client: Any) -> None:
        self._client = client

    def run(self, code: str, cell_id: str) -> str:
        """Run the code as a cell. The result is its error, or empty."""
        from nbclient.exceptions import CellExecutionError, DeadKernelError
        from nbformat.v4 import new_code_cell

        self._client.kc.session.metadata = {"cellId": cell_id}
        self._client.reset_execution_trackers()  # the outputs of earlier cells are not kept
        self._client.nb.cells = [cell := new_code_cell(code)]
        try:
            self._client.execute_cell(cell, 0)
        except CellExecutionError as error:
            return f"{error.ename}: {error.evalue}"
        except DeadKernelError:
            raise Died from None
        return ""

    def apply(self, fix_id: str, cell_id: str) -> str:
        """Run a fix as **Apply and run** does. The result is its error, or empty."""
        return self.run(f"__import__('gpudoctor')._click('apply', {fix_id!r})", cell_id)

    def has_kept(self, fix_id: str) -> bool:
        return bool(self.value(f"{_FIXES}.is_applied({fix_id!r})"))

    def card(self) -> dict[str, Any] | None:
        """The latest card as data, with its `text`."""
        card: dict[str, Any] | None = self.value(_CARD)
        return card

    def value(self, expression: str) -> Any:
        """The expression's value in the kernel. None if that fails, as in a notebook that has unloaded gpudoctor."""
        asked = {"answer": f"__import__('json').dumps({expression})"}
        request = self._client.kc.execute("", silent=True, user_expressions=asked)
        answer = self._client.wait_for_reply(request)["content"].get("user_expressions", {}).get("answer", {})
        return json.loads(ast.literal_eval(answer["data"]["text/plain"])) if answer.get("status") == "ok" else None


@contextmanager
def started_in(folder: Path) -> Iterator[Kernel]:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbformat.v4 import new_notebook

    # With no folder of specs to look in, the kernel is this Python, which is known to have gpudoctor.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(new_notebook(), km=manager, store_widget_state=False)
    with client.setup_kernel(cwd=str(folder), cleanup_kc=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        kernel = Kernel(client)
        kernel.value("__import__('IPython').get_ipython().run_line_magic('load_ext', 'gpudoctor')")
        yield kernel
