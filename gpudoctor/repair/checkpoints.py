"""Training that a fix does again must not cost the user a checkpoint or a log."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

from gpudoctor.core.objects import distinct
from gpudoctor.repair.patches import keras_classes, wrapped

_SAVING_MODULE = re.compile(r"keras\.(?:.*\.)?(?:models|saving)$")


class Checkpoints:
    """A file that the failed run wrote stays, and the new one gets another name, which loads then follow.

    An older file is one that the user's cell was about to replace. So it is replaced, after a copy is made.
    """

    def __init__(self, failed_run_began: float, namespace: dict[str, Any]) -> None:
        self._began, self._namespace = failed_run_began, namespace
        self._paths: dict[str, str] = {}  # for each that is written to, where the writing goes
        self.notes: list[str] = []

    @contextmanager
    def looked_after(self) -> Iterator[None]:
        with ExitStack() as stack:
            for model in keras_classes("Model"):
                stack.enter_context(wrapped(model, "save", self._at_first_path(self._for_writing)))
                stack.enter_context(wrapped(model, "save_weights", self._at_first_path(self._for_writing)))
                stack.enter_context(wrapped(model, "load_weights", self._at_first_path(self._for_reading)))
            for logger in keras_classes("callbacks.CSVLogger"):
                stack.enter_context(wrapped(logger, "on_train_begin", self._begin_log))
            for owner, name in self._holders_of(keras_classes("models.load_model")):
                stack.enter_context(wrapped(owner, name, self._at_first_path(self._for_reading, position=0)))
            yield

    def _holders_of(self, functions: list[Any]) -> list[tuple[Any, str]]:
        """Each name under which Keras or the notebook holds one of these functions."""
        modules = [module for name, module in list(sys.modules.items()) if _SAVING_MODULE.search(name)]
        main = sys.modules.get(self._namespace.get("__name__", ""))
        if main and vars(main) is self._namespace:
            modules.append(main)
        return [
            (owner, name)
            for owner in distinct(modules)
            for name, value in vars(owner).items()
            if any(value is function for function in functions)
        ]

    def _at_first_path(self, redirect: Callable[[Any], Any], position: int = 1) -> Callable[..., Any]:
        def call(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            if "filepath" in options:
                options["filepath"] = redirect(options["filepath"])
            elif len(arguments) > position:
                arguments = (*arguments[:position], redirect(arguments[position]), *arguments[position + 1 :])
            return original(*arguments, **options)

        return call

    def _begin_log(self, original: Callable[..., Any], logger: Any, *arguments: Any, **options: Any) -> Any:
        own = logger.filename
        if os.path.isfile(own) and os.path.getsize(own) and not (logger.append and os.path.getmtime(own) < self._began):
            logger.filename = self._for_writing(own)
        try:
            return original(logger, *arguments, **options)
        finally:
            logger.filename = own

    def _for_reading(self, path: Any) -> Any:
        return self._paths.get(os.path.abspath(path), path) if isinstance(path, str | os.PathLike) else path

    def _for_writing(self, path: Any) -> Any:
        if not isinstance(path, str | os.PathLike) or "://" in os.fspath(path):
            return path
        whole, own = os.path.abspath(path), os.fspath(path)
        if whole not in self._paths and whole not in self._paths.values():
            self._paths[whole] = own
            if os.path.isfile(own) and os.path.getmtime(own) >= self._began:
                self._paths[whole] = free_name(own, "fixed")
                self.notes.append(
                    f"`{own}` is from the run with the fault, and stays. The new one is `{self._paths[whole]}`."
                )
            elif os.path.isfile(own):
                kept = shutil.copy2(own, free_name(own, "before-fix"))
                self.notes.append(f"The earlier `{own}` is kept as `{kept}`.")
        return self._paths.get(whole, path)


def free_name(path: str, word: str) -> str:
    """Keras tells a format by the whole ending, as in `.weights.h5`."""
    ending = re.search(r"(?:\.weights)?\.\w+$|$", path)
    assert ending is not None
    names = (f"{path[: ending.start()]}-{word}{f'-{number}' * (number > 1)}{ending[0]}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
