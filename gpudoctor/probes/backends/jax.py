"""JAX. Its arrays never change, but a step of Keras' takes them out of the model and uses them up."""

from __future__ import annotations

import sys
import traceback
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from types import FrameType
from typing import Any

from gpudoctor.core.objects import attribute, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.backends.backend import Backend, Usage, Weights, are_gpus_hidden

_PACKAGES = ("jax", "jaxlib")
# The variables in the `state` of each of Keras' methods, in order. Those of the metrics follow, and start at 0 anyway.
_GROUPS = ("trainable_variables", "non_trainable_variables", "optimizer_variables")
_GROUPS_IN = {"fit": _GROUPS, "evaluate": _GROUPS[:2], "predict": _GROUPS[:2]}


class Jax(Backend):
    name, title = "jax", "JAX"
    checks_labels = False
    fills_bad_ids_with_nan = True
    checks_gradients = False
    consumes_weights = True
    can_reset_peak = False
    nan_check = "jax.config", 'update("jax_debug_nans", True)', 'update("jax_debug_nans", False)'

    def __init__(self) -> None:
        # By the id of each variable that a failure has emptied: it, and its array unless that is lost.
        self._taken: dict[int, tuple[weakref.ref[Any], Any]] = {}

    def is_tensor(self, value: Any) -> bool:
        return _is_a(value, "ArrayImpl") and not value.is_deleted()

    def shape_of(self, value: Any) -> Shape | None:
        if not _is_a(value, "ArrayImpl", "Tracer"):
            return None
        return tuple(size if type(size) is int else None for size in value.shape)

    def device_of(self, tensor: Any) -> str:
        return _name_of(min(tensor.devices(), key=lambda device: device.id))

    def as_numpy(self, tensor: Any) -> Any:
        return sys.modules["numpy"].asarray(tensor)

    def extremes(self, held: Any) -> Any:
        return sys.modules["numpy"].array([held.min(), held.max(), held.mean()], "float64")

    def stored(self, variable: Any) -> Any:
        held = super().stored(variable)
        held = self._taken.get(id(variable), (None, None))[1] if held is None else held
        return None if _is_a(held, "ArrayImpl") and not self.is_tensor(held) else held

    def note_failure(self, model: Any, frames: Sequence[FrameType]) -> None:
        """Keras passes the weights from step to step in a local variable, and puts them back only at the end."""
        self._let_go_of_the_refilled()
        variables = _variables_of(model)
        states = [*_states_in(model, frames), vars(model).get("_jax_state") or {}]
        for group, members in variables.items():
            fitting = [state[group] for state in states if _have_their_shapes(members, state.get(group))]
            for position, variable in enumerate(members):
                if vars(variable).get("_value", ...) is None and id(variable) not in self._taken:
                    self._take(variable, fitting[0][position] if fitting else None)

    def state_of(self, variables: Sequence[Any]) -> Weights:
        emptied = [each for each in variables if id(each) in self._taken and vars(each).get("_value") is None]
        if any(self.stored(variable) is None for variable in emptied):
            return "lost"
        return "left behind" if emptied else "in place"

    def restore_weights(self) -> int:
        self._let_go_of_the_refilled()
        variables: Iterator[Any] = (reference() for reference, _ in list(self._taken.values()))
        left_behind = [(variable, held) for variable in variables if (held := self.stored(variable)) is not None]
        for variable, held in left_behind:
            variable.assign(held)
        self._let_go_of_the_refilled()
        return len(left_behind)

    def unchecked_ids(self, model: Any) -> str:
        return "JAX does not check ids"

    def has_found_no_gpu(self) -> bool:
        is_chosen = self.module.config.jax_platforms or self.module.config.values.get("jax_platform_name")
        is_hidden = is_chosen or are_gpus_hidden()
        return not is_hidden and list(_clients()) == ["cpu"]

    def is_stateless(self, value: Any) -> bool:
        return package_of(type(value)) in _PACKAGES

    def unshare(self, variable: Any) -> None:
        variable.assign(self.stored(variable).copy())

    def set_aside(self, stack: ExitStack, models: Sequence[Any]) -> None:
        config = self.module.config
        before = dict(config.values)

        def restore() -> None:
            for name, value in config.values.items():
                if before.get(name, value) != value:
                    config.update(name, before[name])

        stack.callback(restore)

    def has_started(self) -> bool:
        return bool(_clients())

    def is_tracing(self) -> bool:
        is_clean = attribute(sys.modules.get("jax._src.core"), "trace_state_clean")
        return bool(is_clean) and not is_clean()

    def wait_for(self, results: Any) -> None:
        self.module.block_until_ready(results)

    def memory(self) -> dict[str, Usage]:
        devices = (device for client in _clients().values() for device in client.local_devices())
        counts = {_name_of(device): device.memory_stats() or {} for device in devices}
        return {
            name: Usage(counted["bytes_in_use"], counted.get("peak_bytes_in_use", counted["bytes_in_use"]))
            for name, counted in counts.items()
            if "bytes_in_use" in counted
        }

    def _take(self, variable: Any, held: Any) -> None:
        key = id(variable)
        self._taken[key] = weakref.ref(variable, lambda _: self._taken.pop(key, None)), held

    def _let_go_of_the_refilled(self) -> None:
        for key, (reference, _) in list(self._taken.items()):
            if attribute(reference(), "_value") is not None:
                del self._taken[key]


def _is_a(value: object, *class_names: str) -> bool:
    return any(base.__name__ in class_names and package_of(base) in _PACKAGES for base in type(value).__mro__)


def _clients() -> dict[str, Any]:
    """Those that have started. Each of JAX's public functions for this would start them."""
    return dict(attribute(sys.modules.get("jax._src.xla_bridge"), "_backends") or {})


def _name_of(device: Any) -> str:
    number = device.local_hardware_id
    return f"{device.platform.upper()}:{device.id if number is None else number}"


def _variables_of(model: Any) -> dict[str, list[Any]]:
    return {
        "trainable_variables": list(attribute(model, "trainable_variables") or ()),
        "non_trainable_variables": list(attribute(model, "non_trainable_variables") or ()),
        "optimizer_variables": list(attribute(attribute(model, "optimizer"), "variables") or ()),
    }


def _states_in(model: Any, frames: Sequence[FrameType]) -> Iterator[dict[str, Any]]:
    """Keras filters its own frames out of a traceback, but those that it leaves still lead back to them."""
    callers = dict.fromkeys(caller for frame in reversed(frames) for caller, _ in traceback.walk_stack(frame))
    for caller in callers:
        groups = _GROUPS_IN.get(caller.f_code.co_name)
        if groups and caller.f_locals.get("self") is model and type(caller.f_locals.get("state")) is tuple:
            yield dict(zip(groups, caller.f_locals["state"], strict=False))


def _have_their_shapes(variables: list[Any], arrays: Any) -> bool:
    if type(arrays) not in (list, tuple) and not issubclass(type(arrays), list):
        return False
    return [tuple(variable.shape) for variable in variables] == [getattr(array, "shape", None) for array in arrays]
