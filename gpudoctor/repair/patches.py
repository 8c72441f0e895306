"""Stand in for a library's function while a fix runs. No library is imported for that."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """`wrapper` gets the original before its arguments. `owner` is a module or class, or the dotted name of one."""
    owner = _loaded(owner) if isinstance(owner, str) else owner
    original = None if owner is None else getattr(owner, name, None)
    if original is None:
        yield
        return

    is_in_place = True  # a `from … import` may keep the stand-in for good

    def stand_in(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if not is_in_place:
            return original(*arguments, **options)
        return wrapper(original, *arguments, **options)

    vars(stand_in)["autograph_info__"] = None  # AutoGraph must not rewrite it
    was_inherited = name not in vars(owner)
    setattr(owner, name, functools.update_wrapper(stand_in, original, updated=()))
    try:
        yield
    finally:
        is_in_place = False
        if was_inherited:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def keras_classes(name: str) -> list[Any]:
    """A class such as `Model` or `callbacks.CSVLogger`, from each Keras that is loaded."""
    return list(filter(None, (_loaded(f"{package}.{name}") for package in ("keras", "tf_keras"))))


def _loaded(dotted: str) -> Any:
    holder, _, name = dotted.rpartition(".")
    return sys.modules.get(dotted) or (getattr(_loaded(holder), name, None) if holder else None)
