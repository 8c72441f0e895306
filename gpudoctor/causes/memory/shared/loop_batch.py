"""A batch that is too large for PyTorch or JAX: where a loop or a `Trainer` gets its size, and a smaller one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.memory.shared import oversized
from gpudoctor.causes.memory.shared.batch import find_batch, size_at
from gpudoctor.causes.memory.shared.estimate import power_of_two_under
from gpudoctor.causes.memory.shared.fixes import COST_OF_FREEING, FREE
from gpudoctor.causes.memory.shared.room import GPU_MEMORY
from gpudoctor.causes.shared.loop_fixes import loop_fix
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import distinct
from gpudoctor.core.wording import size
from gpudoctor.probes.allocator import failed_allocation
from gpudoctor.probes.torch_objects import is_tensor, is_torch, tensors_of
from gpudoctor.scene.training_loops import batch_loop, is_training, items_of, running_loops, steppers
from gpudoctor.source.changes import Change, Prepare, Replace
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_FOR_TRAINING, _FOR_EVALUATION = "per_device_train_batch_size", "per_device_eval_batch_size"
_ACCUMULATION = "gradient_accumulation_steps"
_TRAINERS_DEFAULT = 8
_COPIES_OF_A_TENSOR = 3  # an op's input, its output and a gradient
_SHAPING = ("view", "reshape", "zeros", "ones", "full", "randn", "rand", "expand", "repeat")


@dataclass(frozen=True)
class _Setting:
    size: int
    site: Site | None  # None where the call leaves it at its default
    call: Site | None = None  # of a `DataLoader`, or of a `Trainer`'s arguments
    keyword: str = "batch_size"


def examine_batch(scene: Scene, asked: float | None, room: float | None) -> Finding | None:
    """`asked` is the size of the tensor that failed, and `room` what the process can have of the GPU."""
    if scene.call:
        return _for_keras(scene, asked, room)
    if room and (too_large := _weights_alone(scene, room)):
        return too_large
    setting = _of_a_trainer(scene) or _of_a_loader(scene) or _of_a_constant(scene)
    if setting is None:
        return None
    origin = scene.code.origin(setting.site) if setting.site else setting.call
    set_in = origin.location if origin else None
    if setting.size <= 1:
        remedies = ["Use shorter sequences, smaller images or a smaller model, or turn on gradient checkpointing."]
        return Finding(evidence=["The batch is already 1."], set_in=set_in, remedies=remedies)
    smaller = _smaller(scene, setting.size, asked, room)
    evidence = [f"Each step takes a batch of {setting.size}. {smaller} is an estimate: if it fails too, go lower."]
    return Finding(evidence=evidence, fixes=[_fix(scene, setting, smaller)], set_in=set_in)


def _for_keras(scene: Scene, asked: float | None, room: float | None) -> Finding:
    logged = failed_allocation(scene.report)
    allocation = replace(logged, size=int(asked) if asked else logged.size, limit=int(room) if room else logged.limit)
    return oversized.examine(scene, GPU_MEMORY, allocation)


def _smaller(scene: Scene, batch: int, asked: float | None, room: float | None) -> int:
    """A size to try. A step that got as far as its gradients nearly fitted; another may be far from it."""
    share = 1 / 2 if scene.report.ran_through("backward") else 1 / 4
    if asked and room:
        share = min(share, room / (_COPIES_OF_A_TENSOR * asked))
    return power_of_two_under(batch * share)


def _weights_alone(scene: Scene, room: float) -> Finding | None:
    """The finding, if the weights overfill the GPU with a gradient for each, and for Adam two more numbers."""
    modules = [value for value in scene.locals_named("self") if is_torch(value, "Module")]
    tensors = distinct(tensors_of(modules[-1])) if modules else []
    devices = {str(tensor.device) for tensor in tensors}
    if len(devices) != 1 or not is_training(scene):
        return None
    on_the_gpu = [tensor for tensor in tensors if tensor.device.type != "cpu"]
    copies = 3 if any(is_torch(stepper, "Adam", "AdamW") for stepper in steppers(scene)) else 1
    weights = sum(tensor.nbytes for tensor in on_the_gpu)
    needed = weights + copies * sum(tensor.nbytes for tensor in on_the_gpu if tensor.requires_grad)
    if needed <= room:
        return None
    return Finding(
        f"Training the model's {size(weights)} of weights takes {size(needed)} before any batch, and the GPU has "
        f"{size(room)}",
        remedies=["Train fewer weights, by freezing layers or with LoRA, or use a smaller model. No batch size helps."],
        probed=True,
    )


# Where the size is set


def _of_a_trainer(scene: Scene) -> _Setting | None:
    code, running = scene.code, scene.code.failing_call("train", "evaluate", "predict")
    upstream = code.upstream(running.receiver) if running and running.receiver else []
    calls = (site for site in upstream if site.callee.endswith("TrainingArguments") or site.argument(_FOR_TRAINING))
    call = next(calls, None)
    if call is None or None in call.keywords:
        return None
    keyword = _FOR_TRAINING if is_training(scene) else _FOR_EVALUATION
    argument = call.argument(keyword)
    number = size_at(scene, argument) if argument else _TRAINERS_DEFAULT
    return _Setting(number, argument, call, keyword) if number else None


def _of_a_loader(scene: Scene) -> _Setting | None:
    """The size of the `DataLoader`s that supply the batches, if they all take it from one place."""
    code, source = scene.code, _source_of_the_batches(scene)
    if source is None:
        return None
    direct = [origin for origin in map(code.origin, source.walk()) if origin.callee.endswith("DataLoader")]
    loaders = list(dict.fromkeys(direct or code.upstream(source, "DataLoader")))
    arguments = [loader.argument("batch_size", 1) for loader in loaders]
    origins = {argument and code.origin(argument) for argument in arguments}
    if len(origins) != 1 or arguments[0] is None:
        return None
    number = size_at(scene, arguments[0])
    return _Setting(number, arguments[0], loaders[0] if len(loaders) == 1 else None) if number else None


def _source_of_the_batches(scene: Scene) -> Site | None:
    """What the loop over batches goes through. Outside any loop, it is the call that failed."""
    if loop := batch_loop(scene):
        return items_of(loop)
    return None if running_loops(scene) else next(iter(scene.code.running_calls), None)


def _of_a_constant(scene: Scene) -> _Setting | None:
    """A name such as `BATCH_SIZE` from which a loop cuts its batches."""
    code, batch = scene.code, find_batch(scene, None)
    loop = batch_loop(scene) or next(iter(running_loops(scene)), None)
    if batch is None or loop is None:
        return None
    uses = (site for site in code.upstream(loop) if site.is_loaded and code.origin(site) == batch.site)
    use = next(uses, batch.site if batch.site in code.upstream(items_of(loop)) else None)
    return _Setting(batch.size, use) if use else None


# The fix


def _fix(scene: Scene, setting: _Setting, smaller: int) -> Fix | None:
    title = f"Use batches of {smaller}"
    consequences = []
    if setting.keyword == _FOR_TRAINING:
        smaller = next(divisor for divisor in range(smaller, 0, -1) if setting.size % divisor == 0)
        title = f"Use batches of {smaller}, and add them up for each step as if the batch were {setting.size}"
        changes = [_at_the_call(scene, setting, smaller), _more_accumulation(scene, setting, setting.size // smaller)]
    elif _is_for_evaluation_alone(scene, setting):
        changes = [_at_the_call(scene, setting, smaller)]  # training keeps its batch
    else:
        changes = [_at_the_origin(scene, setting, smaller)]
        consequences = _costs_at_the_origin(scene, setting, smaller)
    if fixed := next(_shapes_written_out(scene, setting.size), None):
        consequences.append(f"`{fixed.text}` in {fixed.location} may count on the old batch size")
    fix = loop_fix(scene, title, [*changes, *_letting_go(scene)], consequences, "guess" if fixed else "likely")
    return replace(fix, consequences=(*fix.consequences, COST_OF_FREEING)) if fix and fix.code else fix


def _is_for_evaluation_alone(scene: Scene, setting: _Setting) -> bool:
    if setting.keyword == _FOR_EVALUATION:
        return True
    return not is_training(scene) and setting.call is not None and not _has_other_uses(scene, setting)


def _at_the_origin(scene: Scene, setting: _Setting, smaller: int) -> Change:
    assert setting.site is not None
    change = scene.code.origin(setting.site).replace(str(smaller))
    if isinstance(change, Replace) and _has_other_uses(scene, setting):
        return replace(change, at_the_use=None)  # the other uses must see the new size too
    return change


def _costs_at_the_origin(scene: Scene, setting: _Setting, smaller: int) -> list[str]:
    assert setting.site is not None
    if is_training(scene):
        steps = f"takes {setting.size / smaller:.3g} times as many optimizer steps"
        return [steps if batch_loop(scene) else "each step learns from fewer examples"]
    if len(_uses(scene, setting.site)) > 1:
        return [f"changes `{setting.site.text}` wherever it is used, also for any training"]
    return []


def _at_the_call(scene: Scene, setting: _Setting, smaller: int) -> Change:
    """Set the number in the call, or at its origin if nothing else reads that."""
    assert setting.call is not None
    if setting.site is None:
        return setting.call.set_argument(setting.keyword, str(smaller))
    is_shared = len(_uses(scene, setting.site)) > 1
    return (setting.site if is_shared else scene.code.origin(setting.site)).replace(str(smaller))


def _more_accumulation(scene: Scene, setting: _Setting, factor: int) -> Change | None:
    assert setting.call is not None
    argument = setting.call.argument(_ACCUMULATION)
    steps = size_at(scene, argument) if argument else 1
    return (
        _at_the_call(scene, replace(setting, site=argument, keyword=_ACCUMULATION), steps * factor) if steps else None
    )


def _uses(scene: Scene, setting: Site) -> list[Site]:
    if isinstance(setting.node, ast.Constant):
        return [setting]
    root = next((site.name for site in setting.walk(ast.Name)), None) or ""
    sites = (site for statement in scene.code.history.mentioning(root) for site in site_of(statement).walk())
    return [site for site in sites if site.text == setting.text and site.is_loaded]


def _has_other_uses(scene: Scene, setting: _Setting) -> bool:
    """Whether code other than a loader reads the size, as in `x.view(BATCH, -1)`, and so must see the new one."""
    uses = _uses(scene, setting.site) if setting.site else []
    return any(not (use.parent and use.parent.callee.endswith("DataLoader")) for use in uses)


def _shapes_written_out(scene: Scene, batch: int) -> Iterator[Site]:
    """The calls in a step that spell the batch size out, as `x.view(64, -1)` does."""
    for call in scene.code.calls(*_SHAPING):
        first = next(iter(call.positional), None)
        rows = first and next(iter(first.items), first)
        is_in_a_step = call.function or call.statement in scene.code.unfinished
        if rows and is_in_a_step and getattr(rows.node, "value", None) == batch:
            yield call


def _letting_go(scene: Scene) -> Iterator[Prepare]:
    """Free the failed step's activations, which its results keep, and the gradients that it has left behind."""
    yield FREE
    bound = {name for statement in scene.code.unfinished[:1] for name in statement.usage.binds}
    for name in sorted(bound):
        value = scene.namespace.get(name)
        if value is not None and is_tensor(value) and value.grad_fn is not None and value._base is None:
            yield Prepare(f"{name}.detach_()  # it holds the failed step's activations")
    for stepper in steppers(scene) if is_training(scene) else ():
        if variable := scene.code.name_of(stepper):
            holder = variable if is_torch(stepper, "Optimizer") else f"{variable}.model"
            yield Prepare(f"{holder}.zero_grad()  # drops the failed step's gradients")
