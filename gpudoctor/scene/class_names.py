"""The order in which the notebook itself numbers its classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CLASSES = 5000
_CLASS_ATTRIBUTES = ("classes_", "class_names", "class_indices")  # of an encoder, a pipeline and an image iterator


def own_numberings(scene: Scene, labels: set[str]) -> list[tuple[str, dict[str, int]]]:
    """Each variable that gives all these labels a number: code for its dict from label to number, and that dict."""
    variables = [(name, value) for name, value in list(scene.namespace.items()) if not name.startswith("_")]
    numberings = (numbering for name, value in variables for numbering in _numberings(name, value))
    return [(code, numbers) for code, numbers in numberings if labels <= numbers.keys()]


def _numberings(name: str, value: Any) -> Iterator[tuple[str, dict[str, int]]]:
    fields = attribute(value, "__dict__")
    members = {f"{name}.{key}": fields[key] for key in _CLASS_ATTRIBUTES if type(fields) is dict and key in fields}
    for code, classes in {name: value, **members}.items():
        if _maps_labels_to_numbers(classes):
            yield code, {label: int(number) for label, number in classes.items()}
        elif _lists_distinct_labels(classes):
            numbers = {str(label): number for number, label in enumerate(classes)}
            yield f"{{label: number for number, label in enumerate({code})}}", numbers


def _maps_labels_to_numbers(value: Any) -> bool:
    if type(value) is not dict or not value:
        return False
    return all(type(label) is str and is_a(number, "int", "integer") for label, number in value.items())


def _lists_distinct_labels(value: Any) -> bool:
    is_a_list = type(value) in (list, tuple) or (is_a(value, "ndarray", "Index") and value.ndim == 1)
    if not is_a_list or not 0 < len(value) <= _MOST_CLASSES:
        return False
    return all(is_a(label, "str") for label in value) and len(set(value)) == len(value)
