"""Copy a tensor to the CPU before NumPy reads it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.device.mixed.operands import Operand
from gpudoctor.causes.shared.loop_fixes import loop_fix
from gpudoctor.core.diagnosis import Fix
from gpudoctor.probes.torch_objects import is_tensor
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def copy_to_the_host(scene: Scene, statement: Site, away: list[Operand]) -> Fix | None:
    """Copy these operands to the CPU, but not inside a layer or a loss, where that would cut off the gradients."""
    if _is_in_a_model(scene, statement) or any("meta" in operand.devices for operand in away):
        return None
    read = [call.receiver for call in statement.calls("numpy") if call.receiver and not call.receiver.calls("cpu")]
    if read:
        changes: list[Change | None] = [change for tensor in read for change in _before_numpy(tensor, away)]
    else:
        changes = [change for operand in away for change in _as_an_argument(operand)]
    return loop_fix(scene, "Copy to the CPU first", changes)


def _is_in_a_model(scene: Scene, statement: Site) -> bool:
    function = statement.function_name.lower()
    return function in ("forward", "call") or "loss" in function or bool(scene.call and statement.function)


def _before_numpy(tensor: Site, away: list[Operand]) -> list[Change]:
    inside = [operand for operand in away if operand.site in tensor.walk()]
    needs_detaching = not tensor.calls("detach") and any(map(_has_gradients, inside))
    return tensor.wrap("", ".detach().cpu()" if needs_detaching else ".cpu()")


def _as_an_argument(operand: Operand) -> list[Change | None]:
    site, value = operand.site, operand.value
    copy = ".detach().cpu()" if _has_gradients(operand) else ".cpu()"
    if site.parent is None or site not in site.parent.arguments or site.parent.func.text.startswith("torch."):
        return [None]
    if is_tensor(value):
        return [*site.wrap("", copy)]
    if type(value) in (list, tuple) and all(map(is_tensor, value)):
        return [*site.wrap(f"[tensor{copy} for tensor in ", "]")]
    return [None]


def _has_gradients(operand: Operand) -> bool:
    held = operand.value if type(operand.value) in (list, tuple) else [operand.value]
    return operand.is_module or any(is_tensor(tensor) and tensor.requires_grad for tensor in held)
