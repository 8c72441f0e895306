"""The GPU's causes as PyTorch and JAX meet them: the same ids, with that framework's messages and advice."""

from __future__ import annotations

import importlib
from functools import cache

from gpudoctor.causes import all_causes
from gpudoctor.causes.cause import Cause
from gpudoctor.core.machine import Framework

MODULES: dict[Framework, str] = {"PyTorch": "pytorch", "JAX": "jax"}
_OF_THE_MACHINE = ("cuda.", "memory.")  # CUDA and XLA print these whoever calls them
_FOR_EVERY_FRAMEWORK = ("device.mixed", "device.tpu")


def own_causes(framework: Framework) -> tuple[Cause, ...]:
    """Imported only for an error of that framework."""
    return tuple(importlib.import_module(f"{__name__}.{MODULES[framework]}").CAUSES)


@cache
def causes_for(framework: Framework | None, is_plain: bool) -> tuple[Cause, ...]:
    """Those that may explain an error of this framework. Without Keras, they are only the GPU's."""
    if framework is None or framework not in MODULES:
        return all_causes()
    from gpudoctor.causes.frameworks.borrowing import joined

    own = {cause.id: cause for cause in own_causes(framework)}
    causes = []
    for general in all_causes():
        if general.id in own and general.id.startswith(_OF_THE_MACHINE):
            causes.append(joined(own.pop(general.id), general, is_plain))
        elif not is_plain or general.id in _FOR_EVERY_FRAMEWORK:
            causes.append(general)
    return (*causes, *own.values())
