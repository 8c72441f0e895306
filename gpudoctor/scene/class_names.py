"""The order in which the notebook itself numbers its classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CLASSES = 5000


def own_numberings(scene: Scene, labels: set[str]) -> list[tuple[str, dict[str, int]]]:
    """Each variable that gives all these labels a number: code for its dict from label to number, and that dict."""
    found = (
        (code, numbering)
        for name, value in list(scene.namespace.items())
        if not name.startswith("_")
        for code, numbering in _numberings(name, value)
    )
    return [(code, numbering) for code, numbering in found if labels <= numbering.keys()]


def _numberings(name: str, value: Any) -> Iterator[tuple[str, dict[str, int]]]:
    fields = attribute(value, "__dict__")
    members = [
        (f"{name}.{key}", fields[key])
        for key in ("classes_", "class_names", "class_indices")
        if type(fields) is dict and key in fields
    ]
    for code, held in [(name, value), *members]:
        if (
            type(held) is dict
            and held
            and all(type(key) is str and is_a(number, "int", "integer") for key, number in held.items())
        ):
            yield code, {key: int(number) for key, number in held.items()}
        is_a_list = type(held) in (list, tuple) or (is_a(held, "ndarray", "Index") and held.ndim == 1)
        if (
            is_a_list
            and 0 < len(held) <= _MOST_CLASSES
            and all(is_a(label, "str") for label in held)
            and len(set(held)) == len(held)
        ):
            yield (
                f"{{label: number for number, label in enumerate({code})}}",
                {str(label): number for number, label in enumerate(held)},
            )
