"""The shapes of arrays and tensors, and whether two agree."""

from __future__ import annotations

from typing import Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes import backends


def shape_of(value: Any) -> Shape | None:
    """The shape of an array, table or tensor, symbolic or not."""
    for backend in backends.loaded():
        if (own := backend.shape_of(value)) is not None:
            return own
    shape = attribute(value, "shape")
    if is_a(shape, "TensorShape"):
        return None if shape.rank is None else tuple(shape.as_list())
    return shape if type(shape) is tuple else None


def rows_of(value: Any) -> int | None:
    return (shape_of(value) or (None,))[0]


def length_of(value: Any) -> int | None:
    """As `rows_of`, but for a list or tuple too."""
    return len(value) if type(value) in (list, tuple) else rows_of(value)


def fits(shape: Shape, wanted: Shape) -> bool:
    """Whether two shapes agree wherever both are known."""
    return len(shape) == len(wanted) and all(a == b or None in (a, b) for a, b in zip(shape, wanted, strict=True))


def accepts(wanted: Shape, given: Shape) -> bool:
    """Keras adds or drops a last axis of size 1 by itself."""
    return fits(given, wanted) or fits(given, (*wanted, 1)) or (wanted[-1:] == (1,) and fits(given, wanted[:-1]))
