"""PyTorch. Its tensors change in place, and it has random generators of its own."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from gpudoctor.core.objects import attribute, package_of
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.backends.backend import Backend, Restorer, Usage, are_gpus_hidden
from gpudoctor.probes.torch_objects import is_tensor as is_plain_tensor

_PLAIN_VALUES = ("dtype", "device", "layout", "memory_format", "finfo", "iinfo")
_STATELESS_MODULES = ("torch._C", "torch._ops", "torch._dynamo", "torch._inductor", "torch.fx")
_HOMES_OF_THE_DEVICE = ("keras.src.backend.torch.ops.core", "keras.src.backend.torch.core")


class Torch(Backend):
    name, title = "torch", "PyTorch"
    unscored_labels = frozenset({-100})
    nan_check = "torch.autograd", "set_detect_anomaly(True)", "set_detect_anomaly(False)"

    def is_tensor(self, value: Any) -> bool:
        return is_plain_tensor(value) and not value.is_meta and value.layout is self.module.strided

    def shape_of(self, value: Any) -> Shape | None:
        return tuple(value.shape) if is_plain_tensor(value) and not value.is_nested else None

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).removeprefix("torch.")

    def device_of(self, tensor: Any) -> str:
        return f"{tensor.device.type.replace('cuda', 'gpu').upper()}:{tensor.device.index or 0}"

    def as_numpy(self, tensor: Any) -> Any:
        is_unknown_to_numpy = self.dtype_of(tensor).startswith(("bfloat", "float8"))
        return (tensor.detach().float() if is_unknown_to_numpy else tensor).numpy(force=True)

    def extremes(self, held: Any) -> Any:
        return self.as_numpy(self.module.stack(held.detach().aminmax()))

    def around_numpy(self, template: str, spell: Callable[[str], str]) -> str:
        if not any(word in template for word in ("np.", "numpy.", "astype", "transpose", "to_categorical", "pad_")):
            return template  # indexing, arithmetic, `reshape` and `argmax` are written alike
        return f"{spell('torch.as_tensor')}({template.replace('{}', '{}.numpy(force=True)')})"

    def unchecked_ids(self, model: Any) -> str:
        return "Keras on PyTorch counts a negative id from the end of the table"

    def got_no_gradient(self, variable: Any) -> bool:
        held = self.stored(variable)
        return self.is_tensor(held) and held.grad is None

    def has_found_no_gpu(self) -> bool:
        is_chosen = "KERAS_TORCH_DEVICE" in os.environ
        is_hidden = is_chosen or are_gpus_hidden()
        return not is_hidden and _keras_device() == "cpu"

    def random_restorer(self) -> Restorer:
        torch = self.module
        generators = [torch.default_generator, *torch.cuda.default_generators]  # none for CUDA before it has started
        generators += filter(None, [attribute(sys.modules.get("torch.mps"), "_default_mps_generator")])
        states = [(generator, generator.get_state()) for generator in generators]
        return lambda: [generator.set_state(state) for generator, state in states]

    def can_change(self, value: Any) -> bool:
        return type(value) is self.module.Generator or self.is_tensor(value)

    def restorer(self, value: Any) -> Restorer:
        return self._tensor_restorer(value) if self.is_tensor(value) else partial(value.set_state, value.get_state())

    def is_stateless(self, value: Any) -> bool:
        kind = type(value)
        is_own = package_of(kind) == self.name
        return is_own and (kind.__name__ in _PLAIN_VALUES or kind.__module__.startswith(_STATELESS_MODULES))

    def set_aside(self, stack: ExitStack, models: Sequence[Any]) -> None:
        torch = self.module
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        stack.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        stack.callback(torch.set_anomaly_enabled, torch.is_anomaly_enabled(), torch.is_anomaly_check_nan_enabled())
        for setting in ("benchmark", "deterministic"):
            stack.callback(setattr, torch.backends.cudnn, setting, getattr(torch.backends.cudnn, setting))

    def has_started(self) -> bool:
        return not _keras_device().startswith("cuda") or bool(self.module.cuda.is_initialized())

    def is_tracing(self) -> bool:
        return bool(self.module.compiler.is_compiling())

    def wait_for(self, results: Any) -> None:
        if self.module.cuda.is_initialized():
            self.module.cuda.synchronize()

    def count_steps(self, stack: ExitStack, on_step: Callable[[Any], None]) -> None:
        register = sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook
        stack.callback(register(lambda optimizer, *_: on_step(optimizer)).remove)

    def memory(self) -> dict[str, Usage]:
        cuda = self.module.cuda
        return {
            f"GPU:{index}": Usage(cuda.memory_allocated(index), cuda.max_memory_allocated(index))
            for index in self._gpus_in_use()
        }

    def reset_peak(self) -> None:
        for index in self._gpus_in_use():
            self.module.cuda.reset_peak_memory_stats(index)

    def _gpus_in_use(self) -> list[int]:
        cuda = self.module.cuda
        indices = range(cuda.device_count()) if cuda.is_initialized() else ()
        return [index for index in indices if cuda.max_memory_reserved(index)]

    def _tensor_restorer(self, tensor: Any) -> Restorer:
        """Through `data`, which leaves the count of changes alone, so that a graph that holds the tensor stays good."""
        data, is_leaf, needs_gradient = tensor.data, tensor.is_leaf, tensor.requires_grad
        repeats_values = any(size > 1 and not stride for size, stride in zip(data.shape, data.stride(), strict=True))
        values = None if repeats_values else data.to("cpu", copy=True)
        gradient = tensor.grad if is_leaf else None
        restore_gradient = self.restorer(gradient) if self.is_tensor(gradient) else None

        def restore() -> None:
            with self.module.inference_mode(tensor.is_inference()):
                if values is not None and not self.module.equal(data.cpu(), values):  # its memory may be read-only
                    data.copy_(values)
                tensor.data = data
            if restore_gradient:
                restore_gradient()
            if is_leaf and tensor.is_leaf:
                tensor.requires_grad_(needs_gradient).grad = gradient

        return restore


def _keras_device() -> str:
    """Where Keras puts its tensors. It has chosen that as it was imported."""
    homes = (sys.modules.get(home) for home in _HOMES_OF_THE_DEVICE)
    return str(next(filter(None, (attribute(home, "DEFAULT_DEVICE") for home in homes)), ""))
