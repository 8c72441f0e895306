"""Memory growth, visible devices or threads are set too late, or unevenly."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import PROOF, STRONG, Cause, Finding, Match, Sign
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import shorten
from gpudoctor.source.changes import Insert
from gpudoctor.source.cuts import removed
from gpudoctor.source.history import History
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement
from gpudoctor.source.usage import callee_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SETTINGS = (
    *("set_memory_growth", "set_visible_devices", "set_logical_device_configuration", "MultiWorkerMirroredStrategy"),
    *("set_virtual_device_configuration", "set_intra_op_parallelism_threads", "set_inter_op_parallelism_threads"),
)
_STARTS_TENSORFLOW = re.compile(
    r"(?:(?:tf|tensorflow)\.(?:constant|ones|zeros|range|matmul|Variable|convert_to_tensor|random\.(?:normal|uniform))"
    r"|[\w.]*\b(?:list_logical_devices|gpu_device_name|MirroredStrategy|from_tensor_slices|load_model|fit|Dense|Conv2D))\("
)
_TOO_LATE = "can be set only before TensorFlow runs its first op, and it has already started"
_GROW_ALL = 'Call `set_memory_growth(gpu, True)` in a loop over all of `tf.config.list_physical_devices("GPU")`.'


def _examine(scene: Scene, match: Match) -> Finding | None:
    code = scene.code
    if "cannot differ" in match.text:
        config = code.spell("tensorflow.config")
        loop = (
            f"for gpu in {config}.list_physical_devices('GPU'):\n    {config}.experimental.set_memory_growth(gpu, True)"
        )
        return Finding(fixes=[code.fix("Turn memory growth on for every GPU", Insert(loop, first=True))])
    setting = code.failing_call(*_SETTINGS)
    if setting is None:
        return None
    first = _first_use(scene)
    return Finding(
        f"`{setting.callee}` works only before TensorFlow runs its first op, and it has already started",
        [f"It had started by {first.location}: `{shorten(first.text, 80)}`." if first else ""],
        [_for_the_top(scene)],
        set_in=setting.location,
    )


def _first_use(scene: Scene) -> Site | None:
    statements = (statement for statement in _finished(scene.code.history) if not statement.is_definition)
    calls = (call for statement in statements for call in site_of(statement).calls())
    return next((call for call in calls if _STARTS_TENSORFLOW.match(call.text)), None)


def _finished(history: History) -> Iterator[Statement]:
    return (statement for cell in history.cells for statement in history.statements(cell) if statement.status == "done")


def _for_the_top(scene: Scene) -> Fix | None:
    """Move the settings, and what they need from their cell, to just after the import of TensorFlow."""
    code, history = scene.code, scene.code.history
    imported = next(filter(_imports_tensorflow, _finished(history)), None)
    if imported is None:
        return None
    settings = [statement for statement in code.unfinished if _makes_a_setting(history, statement)]
    moved = [statement for statement in history.leading_to(settings) if imported < statement]
    from_other_cells = [statement for statement in moved if statement.cell is not code.unfinished[0].cell]
    if not moved or not all(isinstance(statement.node, ast.Assign) for statement in from_other_cells):
        return None
    lines = "\n".join(statement.text for statement in moved)
    at_the_top = Insert(lines, after=imported, location=site_of(settings[0]).location)
    cuts = [removed(site_of(statement)) for statement in settings]
    reason = "TensorFlow has started already"
    return code.fix("Make the setting before TensorFlow starts", at_the_top, cuts, grade="exact", needs_restart=reason)


def _imports_tensorflow(statement: Statement) -> bool:
    return statement.is_import and bool(re.search(r"\b(?:tensorflow|keras)\b", statement.code))


def _makes_a_setting(history: History, statement: Statement) -> bool:
    return any(callee_of(call) in _SETTINGS for call in history.reach(statement).calls)


CAUSE = Cause(
    id="device.late-config",
    summary="A device setting came after TensorFlow had started",
    explanation="The first op, tensor or layer freezes TensorFlow's devices and threads until the process ends.",
    check="Look for a tensor, a model or an import that runs TensorFlow above the setting.",
    remedies=[
        "Restart the kernel, and run the setting straight after `import tensorflow`, before any other import.",
        "Or set `TF_FORCE_GPU_ALLOW_GROWTH`, `CUDA_VISIBLE_DEVICES` or `TF_NUM_INTRAOP_THREADS` before that import.",
    ],
    is_narrow=True,
    signs=[
        Sign("Physical devices cannot be modified after", PROOF, f"Memory growth {_TOO_LATE}"),
        Sign("Visible devices cannot be modified after", PROOF, f"The visible devices {_TOO_LATE}"),
        Sign("Virtual devices cannot be modified after", PROOF, f"Logical devices and memory limits {_TOO_LATE}"),
        Sign("op parallelism cannot be modified", PROOF, f"The number of threads {_TOO_LATE}"),
        Sign("cannot be modified after {being initialized|initialization}", STRONG, generic=True),
        Sign("Collective ops must be configured at program startup", PROOF, f"A multi-worker strategy {_TOO_LATE}"),
        Sign("must be {set|called} at program startup", STRONG, generic=True),
        Sign(
            "Memory growth cannot differ between",
            PROOF,
            "Memory growth is on for some GPUs and off for others",
            advice=_GROW_ALL,
        ),
        Sign(
            "Cannot set memory growth on device when virtual devices configured",
            PROOF,
            "A GPU can have memory growth or a memory limit, but not both",
            advice="Keep either `set_memory_growth` or the memory limit, and restart.",
        ),
        Sign("is being mapped to multiple {CUDA |}devices", STRONG, "Two sessions in one process name different GPUs"),
    ],
    examine=_examine,
)
