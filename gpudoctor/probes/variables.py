"""The values of a Keras variable. Its own `numpy()` would draw new ones where JAX has taken them out."""

from __future__ import annotations

import sys
from typing import Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes import backends


def is_variable(value: object) -> bool:
    return is_a(value, "Variable", "KerasVariable")


def values_in(variable: Any) -> Any:
    """A NumPy copy. None if it has no value."""
    held = backends.active().stored(variable)
    if held is None:
        return None
    owner = backends.owner_of(held)
    return sys.modules["numpy"].array(owner.as_numpy(held) if owner else variable.numpy())


def number_in(variable: Any) -> Any:
    """None for anything but a variable that holds one number."""
    values = values_in(variable) if is_variable(variable) else None
    return values.item() if values is not None and values.size == 1 else None
