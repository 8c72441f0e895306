"""The loops and optimizers of training that is written by hand, or run by a `Trainer`."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import distinct, is_top_level
from gpudoctor.parse.frames import Frame
from gpudoctor.probes.torch_objects import has_stepped, is_torch, is_trainer
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_TRAINING_CALLS = ("backward", "grad", "value_and_grad", "apply_gradients", "apply_updates")
_TRAINING_FRAMES = ("backward", "training_step", "run_training_epoch")
_DEEPEST_HELPER = 3


def running_loops(scene: Scene) -> list[Site]:
    """The `for` loops around the failure, innermost first, in helpers and their callers."""
    around = (outer for site in scene.code.stack for outer in [site, *site.ancestors()])
    return list(dict.fromkeys(site for site in around if isinstance(site.node, ast.For)))


def items_of(loop: Site) -> Site:
    assert isinstance(loop.node, ast.For)
    return loop.at(loop.node.iter)


def batch_loop(scene: Scene) -> Site | None:
    """The innermost loop that goes through data, and does not just count epochs or steps."""
    return next((loop for loop in running_loops(scene) if _goes_through_data(scene, loop)), None)


def is_training(scene: Scene) -> bool:
    """Whether the batch that failed was to be learnt from."""
    if any(frame.f_code.co_name in _TRAINING_FRAMES for frame in scene.frames):
        return True
    around = batch_loop(scene) or next(iter(running_loops(scene) or scene.code.stack[-1:]), None)
    return around is not None and _trains(scene, around, _DEEPEST_HELPER)


def steppers(scene: Scene, in_libraries: bool = False) -> list[Any]:
    """PyTorch's optimizers and `Trainer`s. With `in_libraries`, only those that code outside the cells was running."""
    frames = [frame for frame in scene.frames if not is_top_level(frame)]
    if in_libraries:
        frames = [frame for frame in frames if _is_outside(frame.f_code.co_filename)]
    values = [value for frame in frames for value in frame.f_locals.values()]
    values += [] if in_libraries else scene.namespace.values()
    return distinct(value for value in values if is_torch(value, "Optimizer") or is_trainer(value))


def has_yet_to_step(scene: Scene) -> bool:
    """Whether it is certain that nothing has been trained."""
    optimizers = steppers(scene)
    return bool(optimizers) and not any(map(has_stepped, optimizers))


def _is_outside(file: str) -> bool:
    return not (Frame(file).in_a_cell or Frame(file).is_ours)


def _goes_through_data(scene: Scene, loop: Site) -> bool:
    items = scene.code.origin(items_of(loop))
    ranges = items.calls("range", "trange")
    if ranges:
        return len(ranges[-1].positional) == 3 or "batch" in items.text.lower()
    sources = scene.code.upstream(items_of(loop))
    return any("loader" in site.text.lower() or "batch" in site.text.lower() for site in sources if site.name)


def _trains(scene: Scene, site: Site, depth: int) -> bool:
    calls = site.calls()
    if any(call.callee in _TRAINING_CALLS or scene.code.origin(call.func).callee in _TRAINING_CALLS for call in calls):
        return True
    helpers = (scene.code.definition(call.func) for call in calls if depth and call.func.name)
    return any(_trains(scene, helper, depth - 1) for helper in helpers if helper)
