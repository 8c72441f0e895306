"""Everything in the kernel that a trial may change: its variables, and the settings of Python and the libraries."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gpudoctor.probes import backends
from gpudoctor.repair.guard import is_users_module
from gpudoctor.trial.snapshot import Snapshot
from gpudoctor.trial.twins import generator_parts, twin_generators, twin_pipelines

# The modules whose globals are settings, counters and seeds.
_SETTINGS = [
    "keras.src.backend.common.global_state",
    "keras.src.backend.config",
    "keras.src.saving.object_registration",
    "tensorflow.python.eager.polymorphic_function.eager_function_run",
    *(
        f"{keras}.src.{module}"
        for keras in ("keras", "tf_keras")
        for module in ("backend", "backend_config", "mixed_precision.policy", "saving.object_registration")
    ),
]


@contextmanager
def put_back_afterwards(namespace: dict[str, Any], roots: Iterable[Any]) -> Iterator[Snapshot]:
    """Take a snapshot of the kernel, and roll it back on leaving. `roots` are what the user's code can reach."""
    stack = ExitStack()
    try:
        stack.enter_context(warnings.catch_warnings())
        _keep_the_process(stack)
        roots = [part for root in roots for part in (root, *generator_parts(root))]
        snapshot = Snapshot(namespace, [*roots, *filter(is_users_module, list(sys.modules.values()))])
        # A pipeline reads ahead until its iterator is collected, and the trial's models hold memory until they are.
        stack.callback(snapshot.roll_back)
        stack.callback(gc.collect)
        stack.callback(snapshot.roll_back)
        stack.callback(_settings().roll_back)
        snapshot.lock_arrays(stack)
        snapshot.spare_shared_weights()
        for backend in backends.loaded():
            backend.set_aside(stack, snapshot.instances("Model"))
        twin_pipelines(snapshot)
        twin_generators(namespace, snapshot)
        yield snapshot
    finally:
        with interrupts_held():
            stack.close()


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off an interrupt until the end: a second press of the stop button must not leave things half put back."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        raise KeyboardInterrupt


def _settings() -> Snapshot:
    """A snapshot of `sys.path` and of the libraries' settings."""
    modules = [vars(sys.modules[name]) for name in dict.fromkeys(_SETTINGS) if name in sys.modules]
    values = [value for names in modules for name, value in names.items() if not name.startswith("__")]
    state = [vars(value) if isinstance(value, threading.local) else value for value in values if not callable(value)]
    snapshot = Snapshot({}, [sys.path, *state])
    for names in modules:
        snapshot.also_undo(_restorer(names))
    return snapshot


def _restorer(mapping: Any) -> Callable[[], None]:
    before = dict(mapping)
    return lambda: mapping.update({name: value for name, value in before.items() if mapping.get(name) is not value})


def _keep_the_process(stack: ExitStack) -> None:
    """Have the stack put back the environment, the working folder, the user's modules and the figures."""
    environment, modules = dict(os.environ), set(sys.modules)
    pyplot = sys.modules.get("matplotlib.pyplot")
    figures = set(pyplot.get_fignums() if pyplot else ())

    def restore() -> None:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        for name in sys.modules.keys() - modules:
            if is_users_module(sys.modules[name]):
                del sys.modules[name]
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in set(pyplot.get_fignums()) - figures:
                pyplot.close(number)

    stack.callback(restore)
    stack.callback(os.chdir, os.getcwd())
