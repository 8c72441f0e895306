"""The frameworks that Keras runs on. Only this package knows which is which, and it imports none of them."""

from __future__ import annotations

import sys

from gpudoctor.probes.backends.backend import Backend
from gpudoctor.probes.backends.jax import Jax
from gpudoctor.probes.backends.tensorflow import TensorFlow
from gpudoctor.probes.backends.torch import Torch

_ALL: tuple[Backend, ...] = (TensorFlow(), Jax(), Torch())
_BY_NAME = {backend.name: backend for backend in _ALL}


def active() -> Backend:
    """The one that Keras runs on. Keras 2 has only TensorFlow."""
    config = sys.modules.get("keras.src.backend.config")
    return _BY_NAME.get(vars(config).get("_BACKEND", "") if config else "", _ALL[0])


def named(package: str) -> Backend:
    return _BY_NAME[package]


def loaded() -> list[Backend]:
    """Those that are imported. Data may come from any of them, whichever Keras runs on."""
    return [backend for backend in _ALL if backend.module is not None]


def owner_of(value: object) -> Backend | None:
    """That of a tensor that holds values. None for anything else, also for a symbolic tensor."""
    return next((backend for backend in _ALL if backend.is_tensor(value)), None)


def is_tensor(value: object) -> bool:
    return owner_of(value) is not None
