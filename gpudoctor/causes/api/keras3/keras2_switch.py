"""Run the notebook on Keras 2, for a library or a file that no port can make work on Keras 3."""

from __future__ import annotations

import ast
import re
import sys
from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of
from gpudoctor.system.stack.packages import installed_version

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LOADS_KERAS = re.compile(r"\b(?:keras|tf_keras|tensorflow\w*|transformers)\b")
_ONLY_IN_KERAS3 = ("keras.ops", "import ops", "PyDataset", "KERAS_BACKEND", "keras_hub")


def switch_to_keras2(scene: Scene) -> Fix | None:
    """None if the notebook also needs Keras 3, or has made the setting already."""
    history = scene.code.history
    release = re.match(r"\d+\.\d+", str(getattr(sys.modules.get("tensorflow"), "__version__", "")))
    is_barred = any(word in cell.raw for cell in history.cells for word in (*_ONLY_IN_KERAS3, "TF_USE_LEGACY_KERAS"))
    imports = [
        site
        for statement in history.mentioning("import")
        for site in site_of(statement).walk((ast.Import, ast.ImportFrom))
        if _LOADS_KERAS.search(site.text) and history.latest_run(statement.cell) is statement.cell
    ]
    if release is None or is_barred or not imports:
        return None
    setting = 'import os\nos.environ["TF_USE_LEGACY_KERAS"] = "1"  # makes `tf.keras` Keras 2'
    is_installed = installed_version("tf_keras")
    installing = "" if is_installed else f'%pip install "tf_keras=={release[0]}.*"\n'
    return scene.code.fix(
        "Run the notebook on Keras 2",
        Insert(installing + setting, before=imports[0].statement),
        *(_from_tensorflow(site) for site in imports if re.match(r"(?:from|import) +keras\b", site.text)),
        consequences=[] if is_installed else ["installs `tf_keras`"],
        needs_restart="Keras 3 has been imported already",
    )


def _from_tensorflow(statement: Site) -> Change | None:
    """The setting has no effect on `import keras`."""
    if isinstance(statement.node, ast.ImportFrom):
        return statement.replace_within(0, statement.text.index("keras"), "from tensorflow.")
    imported = re.fullmatch(r"import +keras(?:(\.[\w.]+)?( +as +\w+))?", statement.text)
    if imported is None:
        return None
    package, _, name = f"tensorflow.keras{imported[1] or ''}".rpartition(".")
    return statement.replace(f"from {package} import {name}{imported[2] or ''}")
