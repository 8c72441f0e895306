"""Text that has missed the tokenizer, vectoriser or encoder that the training data went through."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.not_numeric.conversions import takes_text
from gpudoctor.core.objects import attribute
from gpudoctor.edits.preparation import missed_steps
from gpudoctor.probes.contents import content_of, is_table, table_contents
from gpudoctor.scene.splits import Split, later_splits, splits_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TAKE_TEXTS = {"TextVectorization", "StringLookup", "Hashing", "Tokenizer", "CountVectorizer", "HashingVectorizer"}
_TAKE_TABLES = {"ColumnTransformer", "OneHotEncoder", "OrdinalEncoder", "SimpleImputer"}


def unprepared_text(scene: Scene) -> Finding | None:
    if scene.model is None or takes_text(scene.model):
        return None
    split = next((split for split in splits_of(scene) if _holds_text(scene, split)), None)
    missed = missed_steps(scene, split) if split else None
    if not (split and split.x_site and missed and _takes(missed.first_tool, split)):
        return None
    alike = [other for other in later_splits(scene) if other.kind == split.kind and _holds_text(scene, other)]
    first = missed.steps[-1].tool.text
    data = f"`{split.name}`" if split.name == split.x_site.text else "The data"
    return Finding(
        f"{data} still holds text, as it has not been through `{first}`",
        [missed.note],
        [missed.fix([split, *alike])],
        set_in=scene.code.origin(split.x_site).location,
        remedies=[f"Take it through the same `{first}`. One that is fitted again would give other numbers."],
        probed=True,
    )


def _takes(tool: object, split: Split) -> bool:
    """A vectoriser that is given a table would read the names of its columns, and raise nothing."""
    kinds = {base.__name__ for base in type(tool).__mro__}
    if "Pipeline" in kinds and (steps := attribute(tool, "steps")):
        return _takes(steps[0][1], split)
    return bool(kinds & (_TAKE_TABLES if is_table(split.x) else _TAKE_TEXTS))


def _holds_text(scene: Scene, split: Split) -> bool:
    if is_table(split.x):
        return any(content.kind == "text" for content in table_contents(split.x, scene.budget).values())
    is_a_tensor_of_text = len(split.inputs) == 1 and split.inputs[0].dtype.startswith("str")
    return is_a_tensor_of_text or content_of(split.x).kind == "text"
