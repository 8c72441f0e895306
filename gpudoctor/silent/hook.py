"""Hear when Keras begins a `fit`, and when it ends a `fit`, `evaluate` or `predict`.

The hook is on Keras' list of callbacks and not on those methods, so no frame of ours is on the stack while they work.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_HOMES = ("keras.src.callbacks.callback_list", "keras.src.callbacks", "keras.callbacks", "tf_keras.src.callbacks")
BEGIN = "on_train_begin"
_EVENTS = (BEGIN, "on_train_end", "on_test_end", "on_predict_end")

Listener = Callable[[str, Any, FrameType], None]  # the event, the list of callbacks, and the frame of Keras' method


class KerasHook:
    def __init__(self, listener: Listener) -> None:
        self._listener: Listener | None = listener
        self._hooked: dict[type, dict[str, tuple[Any, Any]]] = {}  # for each event, Keras' method and ours

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        self._attach()

    def remove(self) -> None:
        self._listener = None  # someone may have wrapped our methods since
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for owner, methods in self._hooked.items():
            for event, (original, ours) in methods.items():
                if vars(owner).get(event) is ours:
                    setattr(owner, event, original)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """It finds nothing. Keras imports much after its callbacks, so this sees them before a cell can train."""
        if name.startswith(("keras.", "tf_keras.")):
            self._attach()

    def _attach(self) -> None:
        for home in _HOMES:
            owner = vars(sys.modules[home]).get("CallbackList") if sys.modules.get(home) else None
            if isinstance(owner, type) and owner not in self._hooked:
                events = (event for event in _EVENTS if event in vars(owner))
                self._hooked[owner] = {event: self._hook(owner, event) for event in events}

    def _hook(self, owner: type, event: str) -> tuple[Any, Any]:
        original = vars(owner)[event]

        @functools.wraps(original)
        def hooked(callbacks: Any, *arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            # The user's callbacks may restore a checkpoint at either end, which is no part of the run.
            if event != BEGIN and self._listener:
                self._listener(event, callbacks, sys._getframe(1))
            result = original(callbacks, *arguments, **options)
            if event == BEGIN and self._listener:
                self._listener(event, callbacks, sys._getframe(1))
            return result

        setattr(owner, event, hooked)
        return original, hooked
