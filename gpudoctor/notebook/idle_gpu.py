"""The one line that points to `%gpudoctor speed` without being asked."""

from __future__ import annotations

from gpudoctor.core.wording import duration
from gpudoctor.source.history import History
from gpudoctor.source.usage import callee_of

_IDLE = 40  # percent
_LONG, _LONG_ENOUGH_TO_GIVE_UP = 60.0, 10.0  # seconds
_TRAINING = frozenset({"fit", "train_on_batch", "GradientTape", "apply_gradients"})


def pointer(history: History, busy: float, was_interrupted: bool) -> str:
    """Empty unless the last cell has trained for long with the GPU mostly idle."""
    cell = history.cells[-1]
    if busy >= _IDLE or cell.seconds < (_LONG_ENOUGH_TO_GIVE_UP if was_interrupted else _LONG):
        return ""
    statements = [statement for statement in history.statements(cell) if not statement.is_definition]
    if not any(callee_of(call) in _TRAINING for each in statements for call in history.reach(each).calls):
        return ""
    return f"The GPU was only {busy:.0f}% busy for {duration(cell.seconds)}. `%gpudoctor speed` finds out why."
