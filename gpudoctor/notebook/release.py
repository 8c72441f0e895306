"""`%gpudoctor free`: let go of what tracebacks and the output history hold. The user's variables stay."""

from __future__ import annotations

import gc
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from gpudoctor.core.wording import listing, size
from gpudoctor.parse.exception import chain_of
from gpudoctor.probes import backends
from gpudoctor.system.heap import heap_in_use, trim_heap
from gpudoctor.system.ram import read_ram

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_NOTICEABLE = 1 << 20
_RAM, _HEAP = "of RAM", "of the heap"


def release(shell: InteractiveShell, drop_undo: Callable[[], None] | None) -> str:
    """A sentence that says how much was really freed."""
    before = _in_use()
    if drop_undo:
        drop_undo()
    _drop_tracebacks(shell)
    _drop_outputs(shell)
    gc.collect()
    after = _in_use()
    fallen = {place: used - after[place] for place, used in before.items()}
    # Small arrays share their pages with others, which the process must keep. Their room is free all the same.
    fallen[_RAM] = max(fallen[_RAM], fallen.pop(_HEAP))
    freed = [f"{size(amount)} {place}" for place, amount in fallen.items() if amount >= _NOTICEABLE]
    if not freed:
        return "Nothing to free: clearing tracebacks and `Out` left as much memory in use."
    return f"Freed {listing(freed)}. Your variables stay; `%debug` and `Out` no longer hold earlier cells."


def _in_use() -> dict[str, int]:
    used = {
        f"of {backend.title}'s memory on {device}": usage.current
        for backend in backends.loaded()
        for device, usage in backend.memory().items()
    }
    trim_heap()
    ram = read_ram()
    return {**used, _RAM: (ram and ram.this_kernel) or 0, _HEAP: heap_in_use()}


def _drop_tracebacks(shell: InteractiveShell) -> None:
    result = shell.last_execution_result
    errors = [getattr(sys, "last_value", None), getattr(result, "error_in_exec", None)]
    for link in (link for error in errors if isinstance(error, BaseException) for link in chain_of(error)):
        frames = [frame for frame, _ in traceback.walk_tb(link.__traceback__)]
        traceback.clear_frames(link.__traceback__)
        for frame in frames:
            frame.f_locals  # noqa: B018  Before Python 3.13 a frame keeps a copy of its locals, which this renews.
        link.__traceback__ = None
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    formatter = shell.InteractiveTB
    formatter.tb = None
    if formatter.pdb:
        formatter.pdb = None
    for cached in _frame_caches():
        cached.clear()


def _frame_caches() -> list[dict[object, object]]:
    """IPython's traceback formatter reads frames through `executing`, which remembers them."""
    source = getattr(sys.modules.get("executing"), "Source", None)
    return [value for name, value in vars(source).items() if name.endswith("__executing_cache")] if source else []


def _drop_outputs(shell: InteractiveShell) -> None:
    hidden, namespace = shell.user_ns_hidden, shell.user_ns
    outputs = shell.history_manager.output_hist if shell.history_manager else {}
    for name in [*(f"_{number}" for number in outputs), "_", "__", "___"]:
        if name in hidden and hidden.pop(name) is namespace.get(name):  # else the user has assigned it
            with suppress(KeyError):
                del namespace[name]
    outputs.clear()
    hook = shell.displayhook
    hook._ = hook.__ = hook.___ = ""
    if shell.last_execution_result:
        shell.last_execution_result.result = None
