"""Serve a Jupyter front end, and drive a notebook in it."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil

TESTS = Path(__file__).parent
IMPORT_PATH = os.pathsep.join(map(str, [TESTS, TESTS.parent]))
# name: (its folder under GPUDOCTOR_FRONTENDS or None for this environment, the server's module, the notebook's URL)
FRONTENDS = {
    "lab": (None, "jupyterlab", "lab/workspaces/{name}/tree/{name}.ipynb"),
    "notebook-7": (None, "jupyterlab", "notebooks/{name}.ipynb"),
    "lab-4.4": ("lab-4.4", "jupyterlab", "lab/workspaces/{name}/tree/{name}.ipynb"),
    "lab-3.6": ("lab-3.6", "jupyterlab", "lab/workspaces/{name}/tree/{name}.ipynb"),
    "classic": ("lab-3.6", "notebook", "notebooks/{name}.ipynb"),
}
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


class Server:
    """A server on the loopback interface, with private settings, whose kernel is this environment's."""

    def __init__(self, python, module, folder):
        self.folder = folder
        self.token = secrets.token_hex(16)
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel = {"argv": argv, "display_name": "Python 3", "language": "python", "env": {"PYTHONPATH": IMPORT_PATH}}
        write_json(folder / ".data/kernels/tested/kernel.json", kernel)
        for plugin, settings in SETTINGS.items():
            write_json(folder / f".config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings", settings)
        env = {
            "JUPYTER_DATA_DIR": str(folder / ".data"),
            "JUPYTER_CONFIG_DIR": str(folder / ".config"),
            "JUPYTER_RUNTIME_DIR": str(folder / ".runtime"),
            "JUPYTER_TOKEN": self.token,
        }
        # With this variable ipykernel leaves fd 2 alone, and TensorFlow's log would never reach the page.
        inherited = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        with open(folder / ".log", "w") as log:
            self.process = subprocess.Popen(
                [python, "-m", module, "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"],
                cwd=folder,
                env={**inherited, **env},
                stdout=log,
                stderr=log,
            )
        self.url = f"http://127.0.0.1:{self._port()}"

    def _port(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and self.process.poll() is None:
            for connection in psutil.Process(self.process.pid).net_connections():
                if connection.status == psutil.CONN_LISTEN:
                    return connection.laddr.port
            time.sleep(0.1)
        self.close()
        raise RuntimeError((self.folder / ".log").read_text())

    def close(self):
        self.process.terminate()
        self.process.wait(60)


def write_notebook(path, cells):
    cells = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    metadata = {"kernelspec": {"name": "tested", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)


class Page:
    """A notebook, open in a front end."""

    def __init__(self, page, server, frontend, cells, name):
        self.page, self.server = page, server
        self.is_classic = frontend == "classic"
        self.frontend, self.path = frontend, server.folder / f"{name}.ipynb"
        write_notebook(self.path, cells)
        self.cells = page.locator("#notebook .cell" if self.is_classic else ".jp-Notebook .jp-Cell")
        page.on("dialog", lambda dialog: dialog.accept())  # about leaving with unsaved changes
        self._open()

    def _open(self):
        address = FRONTENDS[self.frontend][2].format(name=self.path.stem)
        self.page.goto(f"{self.server.url}/{address}?token={self.server.token}")
        self.cells.first.wait_for(state="attached")
        self._wait_until_idle()

    def reopen(self, *, trusted=True):
        """Open what was last saved, with a new kernel. The server trusts only the contents that it has saved."""
        self.page.goto("about:blank")
        self._end_kernels()
        notebook = nbformat.read(self.path, as_version=4)
        if not trusted:
            notebook.metadata["title"] = "From someone else"
        self.path = self.path.with_stem(f"{self.path.stem}-again")  # a workspace would restore the scroll position
        nbformat.write(notebook, self.path)
        self._open()

    def _wait_until_idle(self):
        page = self.page
        if self.is_classic:
            page.wait_for_function("Jupyter.notebook.kernel?.info_reply.status === 'ok'")
        elif self.frontend.startswith("lab"):
            page.get_by_text("Python 3 | Idle").wait_for()
        else:
            page.locator(".jp-Toolbar-kernelName", has_text="Python 3").wait_for()
            page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for(state="attached")

    def prompt(self, index):
        return self.cells.nth(index).locator(".input_prompt, .jp-InputPrompt").first

    def select(self, index):
        self.prompt(index).click()

    def start(self, index):
        self.select(index)
        self.page.keyboard.press("Control+Enter")

    def run(self, *indices):
        for index in indices:
            self.start(index)
            self.wait_until_run(index)

    def run_all(self):
        if self.is_classic:
            self.page.evaluate("Jupyter.notebook.execute_all_cells()")
        else:
            self._choose("Run", "runmenu:run-all")

    def restart(self):
        self._restart("kernelmenu:restart", "restart_kernel")

    def restart_and_run_all(self):
        self._restart("runmenu:restart-and-run-all", "restart_run_all")

    def _restart(self, command, classic_method):
        with self.page.expect_response(re.compile("/restart")):
            if self.is_classic:
                self.page.evaluate(f"void Jupyter.notebook.{classic_method}({{confirm: false}})")
            else:
                self._choose("Kernel", command)
                self.page.locator(".jp-Dialog .jp-mod-accept").click()
        self._wait_until_idle()

    def _choose(self, menu, command):
        self.page.locator(".lm-MenuBar-item").get_by_text(menu, exact=True).click()
        self.page.locator(f'.lm-Menu-item[data-command="{command}"]').click()

    def scroll_to(self, locator):
        """JupyterLab 4 draws a cell only when it comes near the window."""
        self.page.mouse.move(700, 400)
        for _ in range(300):
            if locator.is_visible():
                # In one step, as a card may be replaced at any moment.
                return locator.evaluate("element => element.scrollIntoViewIfNeeded()")
            self.page.mouse.wheel(0, 300)
            self.page.wait_for_timeout(200)
        raise AssertionError(f"{locator} never came into view")

    def scroll_to_the_top(self):
        scroller = self.page.locator("#site" if self.is_classic else ".jp-WindowedPanel-outer, .jp-Notebook").last
        self.page.mouse.move(700, 400)
        for _ in range(1000):
            if not scroller.evaluate("scroller => scroller.scrollTop"):
                return
            self.page.mouse.wheel(0, -20_000)
        raise AssertionError("the page never came to its top")

    def type_at_the_end(self, index, key):
        self.cells.nth(index).locator(".cm-line, .CodeMirror-line").last.click()
        self.page.keyboard.press("End")
        self.page.keyboard.press(key)

    def saved(self):
        """The cells as the front end writes them to the file."""
        with self.page.expect_response(lambda answer: answer.request.method == "PUT" and "/contents/" in answer.url):
            if self.is_classic:
                self.page.evaluate("void Jupyter.notebook.save_notebook()")
            else:
                self._choose("File", "docmanager:save")
        return nbformat.read(self.path, as_version=4).cells

    def wait_until_run(self, index):
        self.prompt(index).filter(has_text=re.compile(r"\d")).wait_for()

    def source(self, index):
        lines = self.cells.nth(index).locator(".cm-line, .CodeMirror-line").all_text_contents()
        return "\n".join(lines).replace("\u200b", "").replace("\xa0", " ")

    def output(self, index):
        return self.cells.nth(index).locator(".output_wrapper, .jp-Cell-outputWrapper").first

    def button(self, index, label):
        return self.output(index).get_by_role("button", name=label, exact=True).first

    def close(self):
        """End the kernel too: several with TensorFlow loaded would fill a small machine."""
        self.page.close()
        self._end_kernels()

    def _end_kernels(self):
        headers = {"Authorization": f"token {self.server.token}"}
        api = self.page.context.request
        for session in api.get(f"{self.server.url}/api/sessions", headers=headers).json():
            api.delete(f"{self.server.url}/api/sessions/{session['id']}", headers=headers)
