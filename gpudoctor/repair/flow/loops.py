"""What is known of the calls with which PyTorch and JAX train without Keras."""

from __future__ import annotations

import re
from typing import Literal

from gpudoctor.probes.torch_objects import is_torch, is_trainer
from gpudoctor.repair.flow.call import Call
from gpudoctor.repair.flow.library import names
from gpudoctor.repair.flow.values import Kind, Value

# arranges: it moves a model or sets its mode, and gives the model back.
Role = Literal["steps", "arranges", "lists", "loads", "reads"]

_MAKERS: dict[Kind, str] = {
    "trainer": r"torch\.optim\.[\w.]+|torch\.[\w.]*GradScaler|transformers\.get_\w*schedule\w*"
    r"|(?:transformers|trl|lightning|pytorch_lightning)\.[\w.]*Trainer",
    "fixed": r"torch\.nn\.[\w.]*Loss|jax\.(?:jit|vmap|pmap|grad|value_and_grad|checkpoint)|optax\.[a-z]\w*",
    "network": r"torch\.nn\.(?:[a-z.]+\.)?[A-Z]\w*|torchvision\.models\.[a-z][\w.]*|timm\.create_model|torch\.compile",
    "container": r"transformers\.[\w.]*TrainingArguments|trl\.[\w.]*Config",
}
_COMPUTING = re.compile(
    r"torch\.(?:(?:nn\.functional|cuda|amp|cuda\.amp|linalg)\.)?[a-z]\w*(?<!_)|torch\.nn\.utils\.clip_grad_\w+"
    r"|jax\.(?:lax|tree|tree_util)\.\w+"
)
_GRADIENTS = ("jax.grad", "jax.value_and_grad")
_OF_A_NETWORK: dict[Role, frozenset[str]] = {
    "arranges": names("bfloat16 cpu cuda eval float half to train zero_grad"),
    "lists": names("buffers children modules named_children named_modules named_parameters parameters state_dict"),
    "loads": names("load_state_dict"),
    "reads": names("forward generate"),
}
_OF_A_TRAINER: dict[Role, frozenset[str]] = {
    "steps": names("step train"),
    "arranges": names("unscale_ update zero_grad"),
    "reads": names("evaluate scale state_dict test validate"),
}
_CLASSES: dict[Kind, tuple[str, ...]] = {"network": ("Module",), "trainer": ("Optimizer", "LRScheduler", "GradScaler")}


def kind_made_by(path: str) -> Kind | None:
    """That of an object which holds the call's arguments, and changes none of them."""
    return next((kind for kind, makers in _MAKERS.items() if re.fullmatch(makers, path)), None)


def only_computes(path: str) -> bool:
    return bool(_COMPUTING.fullmatch(path))


def role_of(call: Call, receiver: Value) -> Role | None:
    roles = _OF_A_NETWORK if receiver.has("network") else _OF_A_TRAINER if receiver.has("trainer") else {}
    is_keras = any("keras" in store.path or "tensorflow" in store.path for store in receiver.stores)
    return None if is_keras else next((role for role, methods in roles.items() if call.name in methods), None)


def takes_gradients(called: Value) -> bool:
    """JAX changes nothing in place, so this is all that shows its training."""
    return any(store.path in _GRADIENTS for store in called.reachable())


def is_a_module(bases: str) -> bool:
    """Whether a class with these bases is a PyTorch model."""
    return bool(re.search(r"(?:torch|lightning)\.[\w.]*Module\b", bases))


def kind_of_live(live: object) -> Kind | None:
    if is_trainer(live):
        return "trainer"
    return next((kind for kind, classes in _CLASSES.items() if is_torch(live, *classes)), None)
