"""Where PyTorch's tensors and modules are, and whether they have trained. None of their Python runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from gpudoctor.core.objects import attribute, package_of

_MEMBERS = ("_modules", "_parameters", "_buffers")


def is_torch(value: object, *class_names: str) -> bool:
    return any(base.__name__ in class_names and package_of(base) == "torch" for base in type(value).__mro__)


def is_exactly(value: object, *class_names: str) -> bool:
    """Whether it is of one of PyTorch's own classes, and of no subclass, which may run the user's code."""
    return type(value).__name__ in class_names and package_of(type(value)) == "torch"


def is_tensor(value: object) -> bool:
    return is_exactly(value, "Tensor", "Parameter")


def is_trainer(value: object) -> bool:
    """Whether it is Hugging Face's `Trainer`."""
    return any(base.__name__ == "Trainer" and package_of(base) == "transformers" for base in type(value).__mro__)


def member_of(module: Any, name: str) -> Any:
    """A module keeps its layers, weights and buffers where only its `__getattr__` finds them."""
    registered = (attribute(module, members, {}) for members in _MEMBERS)
    return next((held[name] for held in registered if name in held), attribute(module, name))


def tensors_of(module: Any) -> Iterator[Any]:
    """Its weights and buffers, which `to` moves, and those of the modules in it."""
    waiting, seen = [module], {id(module)}
    while waiting:
        own = waiting.pop()
        for members in _MEMBERS:
            for member in attribute(own, members, {}).values():
                if is_tensor(member):
                    yield member
                elif member is not None and id(member) not in seen:
                    seen.add(id(member))
                    waiting.append(member)


def devices_of(value: Any) -> set[str]:
    """Those of a module, a tensor, or the tensors in a list or a dict."""
    if is_torch(value, "Module"):
        return {str(tensor.device) for tensor in tensors_of(value)}
    items = list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
    return {str(item.device) for item in items[:1000] if is_tensor(item)}


def has_stepped(stepper: Any) -> bool:
    """Whether an optimizer or a `Trainer` may have changed the weights."""
    if is_trainer(stepper):
        return bool(attribute(attribute(stepper, "state"), "global_step") != 0)
    if any(dict.values(attribute(stepper, "state", {}))):
        return True
    groups = attribute(stepper, "param_groups", ())
    if is_torch(stepper, "Adam", "AdamW", "RMSprop") or all(group.get("momentum") for group in groups):
        return False  # their first step leaves a state
    # PyTorch counts each change of a tensor, and the first is its initialisation.
    weights = [weight for group in groups for weight in group["params"] if is_tensor(weight) and weight.requires_grad]
    return not weights or any(weight._version > 1 for weight in weights)
