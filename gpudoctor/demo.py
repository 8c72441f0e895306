"""`gpudoctor demo`: JupyterLab on a copy of the example notebooks."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

_FIRST_NOTEBOOK = "1-tour.ipynb"


def run_demo(folder: str | None, jupyter_options: Sequence[str]) -> int:
    if missing := [name for name in ("jupyterlab", "tensorflow") if not find_spec(name)]:
        print(f'The demo needs {" and ".join(missing)}. In the clone, run: pip install ".[demo]"', file=sys.stderr)
        return 2
    copy = Path(folder or tempfile.mkdtemp(prefix="gpudoctor-demo-")).absolute()
    try:
        copy_examples(copy)
    except OSError as error:
        print(f"The example notebooks cannot be copied: {error}", file=sys.stderr)
        return 2
    print(f"The example notebooks are in {copy}", flush=True)
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        f"--LabApp.default_url=/lab/tree/{_FIRST_NOTEBOOK}",
        *as_root,
        *jupyter_options,
    ]
    # The notebooks' kernel must be this Python, also when its environment is not activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    with subprocess.Popen(command, cwd=copy, env={**os.environ, "PATH": path}) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:  # JupyterLab gets it too, and asks whether to stop
                continue


def copy_examples(folder: Path) -> None:
    """Notebooks that are already there stay as they are."""
    package = Path(__file__).parent
    examples = next(
        path for path in (package / "example_notebooks", package.parent / "example_notebooks") if path.is_dir()
    )
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in examples.glob("*.ipynb"):
        if not (folder / notebook.name).exists():
            shutil.copyfile(notebook, folder / notebook.name)
