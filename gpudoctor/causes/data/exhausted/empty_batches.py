"""Why a PyDataset or an image iterator has no batches."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.shared.flows import examine_flows
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import count
from gpudoctor.probes.shapes import length_of
from gpudoctor.scene.passed_data import passed_to

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def empty_generator(scene: Scene, name: str, batches: Any) -> Finding | None:
    """A PyDataset or Sequence of length 0. Its `__len__` is the user's, so it is read and not run."""
    code, members = scene.code, vars(batches)
    rows, size = max((length_of(value) or 0 for value in members.values()), default=0), members.get("batch_size")
    definition = code.binding(type(batches).__name__)
    method = definition and definition.method("__len__")
    if not method or not rows or (type(size) is int and rows >= size):
        return None
    ceil = code.spell("math.ceil")
    divisions = [part for part in method.walk() if isinstance(getattr(part.node, "op", None), ast.FloorDiv | ast.Div)]
    if len(divisions) != 1 or not isinstance(node := divisions[0].node, ast.BinOp) or method.calls("ceil"):
        return None
    quotient = divisions[0]
    change = quotient.replace(f"{ceil}({quotient.at(node.left).operand} / {quotient.at(node.right).operand})")
    return Finding(
        f"`{name}` has {count(rows, 'row')}, less than one batch, so its `__len__` rounds down to 0",
        [f"Its `batch_size` is {size}." if type(size) is int else ""],
        fixes=[code.fix("Round the number of batches up and run again", change)],
        set_in=quotient.location,
        probed=True,
    )


def empty_image_iterator(scene: Scene) -> Finding | None:
    """Keras only warns when it finds no images. What fails is a count of steps or classes, or the first batch."""
    code = scene.code
    passed = [(data.name, data.value) for data in passed_to(scene.call, code)] if scene.call else []
    parts = (part for line in code.stack for part in code.upstream(line) if part.name and part.is_loaded)
    for name, value in [*passed, *((part.text, code.value(part)) for part in parts)]:
        if is_a(value, "DirectoryIterator", "DataFrameIterator") and vars(value).get("n") == 0:
            return _no_images(scene, name, vars(value))
    return None


def _no_images(scene: Scene, name: str, members: dict[str, Any]) -> Finding:
    folder = str(members.get("directory") or "")
    headline = f"`{name}` found no images{f' in `{folder}`' if folder else ''}"
    if members.get("subset") == "validation" and not attribute(
        members.get("image_data_generator"), "_validation_split"
    ):
        return Finding(headline, ["It asks for the validation subset, but no `validation_split` is set."], probed=True)
    finding = examine_flows(scene)
    if finding is None:
        return Finding(headline, settles=False)
    return replace(finding, headline=headline, evidence=[f"{finding.headline}.", *finding.evidence])
