"""A cell such as `ds = ds.map(scale).batch(8)` that ran more than once, and so added its steps again."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.edits.data import taken_back
from gpudoctor.probes.pipeline import is_dataset
from gpudoctor.source.site import site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.statement import Statement


def find_rerun(scene: Scene) -> Finding | None:
    code = scene.code
    datasets = [name for name, value in list(scene.namespace.items()) if is_dataset(value)]
    repeats = [(name, statement) for name in datasets for statement in _repeats(scene, name)]
    batches = {call.statement for call in code.calls("batch", "padded_batch")}
    repeated_batches = [(name, statement) for name, statement in repeats if statement in batches]
    if not repeated_batches:
        return None
    name, statement = repeated_batches[0]
    changes = [taken_back(code, repeat) for _, repeat in repeats]
    return Finding(
        f"The data in `{name}` is batched twice, because cell [{statement.cell.number}] repeats an earlier one",
        [f"Each run adds its steps to what `{name}` holds already. A new name for the result avoids that."],
        [code.fix("Apply each step only once, and run again", changes, grade="exact")],
        site_of(statement).location,
        probed=True,
    )


def _repeats(scene: Scene, name: str) -> list[Statement]:
    """The steps that an earlier cell had already added to this variable since it was last made afresh."""
    first_in: dict[str, int] = {}
    repeats: list[Statement] = []
    for writer in scene.code.history.writers(name):
        if writer.status != "done" or not isinstance(writer.node, ast.Assign) or writer.usage.binds != {name}:
            continue
        if name not in writer.usage.reads:
            first_in, repeats = {}, []
        elif first_in.setdefault(ast.dump(writer.node), writer.cell.number) != writer.cell.number:
            repeats.append(writer)
    return repeats
