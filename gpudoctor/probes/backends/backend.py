"""What gpudoctor needs from a framework. Each default is that of a framework with nothing to do."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal, Protocol

from gpudoctor.parse.phrase import Shape

Restorer = Callable[[], object]
Weights = Literal["in place", "left behind", "lost"]


@dataclass(frozen=True)
class Usage:
    """The bytes that tensors take up on one device."""

    current: int
    peak: int


def are_gpus_hidden() -> bool:
    """Whether the user has hidden them all from CUDA."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip() in ("", "-1")


class Backend(Protocol):
    name: str  # of its package, which is also Keras' name for it
    title: str
    runs_tensorflow_ops: bool = False  # in a layer, loss or metric
    checks_labels: bool = True  # a label past the units raises, or makes the loss NaN
    unscored_labels: frozenset[int] = frozenset()  # its sparse loss passes over these
    fills_bad_ids_with_nan: bool = False
    checks_gradients: bool = True  # a loss without any raises
    consumes_weights: bool = False  # a step deletes the tensors that the variables held
    can_reset_peak: bool = True
    nan_check: tuple[str, str, str]  # a module, and the calls in it that switch the check on and off

    @property
    def module(self) -> Any:
        """None unless the user's code has imported it to the end."""
        module = sys.modules.get(self.name)
        return module if module is not None and "__version__" in vars(module) else None

    # Tensors

    def is_tensor(self, value: object) -> bool:
        """Whether it is one of its tensors, and holds values."""

    def shape_of(self, value: Any) -> Shape | None:
        """For its tensors, traced ones too, where their `shape` is no plain tuple of numbers."""
        return None

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype.name)

    def device_of(self, tensor: Any) -> str:
        """Such as "CPU:0" or "GPU:1"."""

    def as_numpy(self, tensor: Any) -> Any:
        """Not to be written to, as on the host it is no copy."""

    def extremes(self, held: Any) -> Any:
        """The least and the greatest value of a stored tensor, in NumPy. They show any NaN or infinity in it."""

    def around_numpy(self, template: str, spell: Callable[[str], str]) -> str:
        """Code for an array, with `{}` in its place, made to work on one of its tensors."""
        return template

    # Variables

    def stored(self, variable: Any) -> Any:
        """The framework's own value of a variable, which Keras 3 wraps. None if it has none."""
        return vars(variable).get("_value", variable)

    def note_failure(self, model: Any, frames: Sequence[FrameType]) -> None:
        """Keep hold of what a failed `fit`, `evaluate` or `predict` has taken out of a model. It changes nothing."""
        return

    def state_of(self, variables: Sequence[Any]) -> Weights:
        """What the failures that were noted have done to these."""
        return "in place"

    def restore_weights(self) -> int:
        """Put back what was left behind. The result is the number of variables."""
        return 0

    def lacks_values(self, variables: Sequence[Any]) -> bool:
        """Whether a failure has left them unusable for good."""
        return self.state_of(variables) == "lost"

    # Silent faults

    def unchecked_ids(self, model: Any) -> str:
        """A clause on the ids that it lets through to a table. Empty if it lets none."""

    def got_no_gradient(self, variable: Any) -> bool:
        """Whether the last step is seen to have given none to a trainable variable."""
        return False

    def has_found_no_gpu(self) -> bool:
        """Whether it has looked for one in vain, although the user has hidden none from it."""

    # Putting things back

    def random_restorer(self) -> Restorer:
        """It gives the global random generators their state of now."""
        return lambda: None

    def can_change(self, value: Any) -> bool:
        """Whether it is a tensor or a random generator of its own that can change in place."""
        return False

    def restorer(self, value: Any) -> Restorer:
        """For a value that `can_change`. It holds a copy."""
        return lambda: None

    def is_stateless(self, value: Any) -> bool:
        """Whether it is an object of its own that holds nothing to put back."""

    def unshare(self, variable: Any) -> None:
        """Give a variable a tensor that nothing else holds, where it `consumes_weights`."""
        return

    def set_aside(self, stack: ExitStack, models: Sequence[Any]) -> None:
        """Keep a trial from its own seeds and settings, until the stack is closed."""

    # Running

    def has_started(self) -> bool:
        """Whether it has set up its devices, after which an op of ours starts nothing."""

    def is_tracing(self) -> bool:
        """Whether the running code is only being recorded."""

    def wait_for(self, results: Any) -> None:
        """Until the device has worked out these tensors, which may be nested."""
        return

    def count_steps(self, stack: ExitStack, on_step: Callable[[Any], None]) -> None:
        """Tell of each step of its own optimizers, until the stack is closed."""
        return

    def memory(self) -> dict[str, Usage]:
        """For each device that it has started and keeps a count on. A "GPU:N" of JAX or PyTorch is CUDA's N."""

    def reset_peak(self) -> None:
        return None
