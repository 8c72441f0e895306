"""The cells that make a model's work fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gpudoctor.causes.memory.shared.batch import Batch
from gpudoctor.causes.memory.shared.room import in_use_now
from gpudoctor.causes.memory.shared.same_work import SameWork
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import attribute
from gpudoctor.edits.models import rebuild_model
from gpudoctor.probes.holders import size_of, tensors_held_by
from gpudoctor.probes.layers import all_layers, children, kind_of
from gpudoctor.probes.weight_memory import optimizer_state
from gpudoctor.repair.keras_state import layers_of
from gpudoctor.repair.recipe import BatchChoices
from gpudoctor.scene.layer_sites import site_of_layer
from gpudoctor.source.changes import Change, Insert, Prepare
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WORTH_FREEING = 1 << 20
FREE = Prepare("%gpudoctor free  # the failed cell still holds its tensors")
COST_OF_FREEING = "clears the last traceback and `Out`"


def memory_fix(
    scene: Scene,
    title: str,
    changes: Iterable[Change | None],
    consequences: Sequence[str] = (),
    grade: Grade = "likely",
) -> Fix | None:
    """A fix that first lets go of the failed cell's tensors, if it holds any."""
    changes = list(changes)
    if _left_behind(scene) >= _WORTH_FREEING:
        changes.append(FREE)
        consequences = [*consequences, COST_OF_FREEING]
    return scene.code.fix(title, changes, consequences=consequences, grade=grade)


def _left_behind(scene: Scene) -> int:
    """The bytes that the error keeps alive, with Keras' copy of the data and the batches that it read ahead."""
    in_use = (in_use_now(scene) or 0) if scene.call else 0
    optimizer = optimizer_state(attribute(scene.model, "optimizer"))
    return max(tensors_held_by(scene.frames), in_use - size_of(scene.model) - optimizer)


def smaller_batch(scene: Scene, batch: Batch, size: int, limit: int | None = None) -> Fix | None:
    """The fix for this size, with drafts for the sizes around it, in case a trial is asked to measure them."""
    work = SameWork(scene, batch)
    fix = _batches_of(work, size)
    if fix is None or fix.recipe is None or not fix.can_run:
        return fix
    planning, scene.code.planning = scene.code.planning, "drafts"
    try:
        drafts = {other: _batches_of(work, other) for other in work.sizes_around(size)}
    finally:
        scene.code.planning = planning
    usable = {other: draft for other, draft in drafts.items() if draft and draft.can_run}
    if size not in usable or usable[size].edits != fix.edits:  # planning has moved the edit elsewhere
        return fix
    return replace(fix, recipe=replace(fix.recipe, batches=BatchChoices(size, usable, limit)))


def _batches_of(work: SameWork, size: int) -> Fix | None:
    steps = [f"takes {work.batch.size / size:.3g} times as many optimizer steps"] if work.trains else []
    doubts = work.doubts(size)
    grade: Grade = "guess" if doubts else "likely"
    return memory_fix(work.scene, f"Use batches of {size}", work.changes(size), [*doubts, *steps], grade)


def accumulated_batch(scene: Scene, batch: Batch, size: int) -> Fix | None:
    """A smaller batch whose gradients are added up, so that each update sees the old batch."""
    code, optimizer = scene.code, attribute(scene.model, "optimizer")
    work = SameWork(scene, batch)
    size = work.divisor_near(size)
    if batch.size % size or work.doubts(size) or attribute(optimizer, "gradient_accumulation_steps"):
        return None
    if not work.trains or "gradient_accumulation_steps" not in getattr(optimizer, "__dict__", ()):
        return None  # Keras 2 has no such setting
    argument = next((call.argument("optimizer", 0) for call in reversed(code.calls("compile"))), None)
    if argument is None:
        return None
    origin, steps = code.origin(argument), batch.size // size
    if origin.callee == kind_of(optimizer):
        change = origin.set_argument("gradient_accumulation_steps", str(steps))
    elif isinstance(code.value(origin), str):
        kind = code.spell(f"keras.optimizers.{kind_of(optimizer)}")
        change = argument.replace(f"{kind}(gradient_accumulation_steps={steps})")
    else:
        return None
    title = f"Use batches of {size}, and add up {steps} of them for each step as if the batch were {batch.size}"
    return memory_fix(scene, title, [*work.changes(size), change], ["the optimizer restarts"])


def mixed_precision(scene: Scene) -> Fix | None:
    """Build the model again to compute in float16, with its last layer in float32."""
    code, model = scene.code, scene.model
    if not (_has_float16_units(scene) and scene.call and children(model)):
        return None
    if "float16" in str(attribute(model, "compute_dtype")):
        return None
    layers, name = all_layers(model), code.name_of(model)
    last, binding = site_of_layer(code, children(model)[-1], layers), name and code.binding(name)
    if not (last and binding):
        return None
    first = min([binding.statement, *layers_of(binding.statement, code.history, scene.namespace)])
    policy = Insert(f'{code.spell("keras.mixed_precision.set_global_policy")}("mixed_float16")', before=first)
    changes: list[Change] = [policy, *rebuild_model(code, model), last.set_argument("dtype", '"float32"')]
    effect = "layers made from now on compute in float16, which halves their outputs but may not be enough"
    return memory_fix(scene, "Use mixed precision", changes, [effect])


def _has_float16_units(scene: Scene) -> bool:
    gpus = [gpu for gpu in scene.machine.gpus if gpu.tensorflow_index is not None] or scene.machine.gpus
    return bool(gpus) and all((gpu.compute_capability or ()) >= (7, 0) for gpu in gpus)


def pooling_for_flatten(scene: Scene) -> Fix | None:
    code = scene.code
    flattens = code.calls("Flatten")
    kinds = [call.callee for call in code.calls()] + [kind_of(layer) for layer in all_layers(*scene.models)]
    ranks = {kind[-2:] for kind in kinds if "Conv" in kind and kind[-2:] in ("1D", "2D", "3D")}
    if any(call.argument("include_top") for call in code.calls()):
        ranks.add("2D")
    if len(flattens) != 1 or len(ranks) != 1:
        return None
    pooling = f"GlobalAveragePooling{ranks.pop()}"
    change = flattens[0].func.replace(code.spell(f"keras.layers.{pooling}"))
    effect = "changes the model: the next layer sees each channel's average, not its every position"
    return memory_fix(scene, f"Use `{pooling}` in place of `Flatten`", [change], [effect])


def predict_in_batches(scene: Scene, call: Site, size: int) -> Fix | None:
    """Turn `model(x)` into `model.predict(x)`, here and in the model's later calls."""
    if call.argument("inputs", 0) is None or scene.is_training:
        return None
    code, changes = scene.code, []
    ahead = call.function.calls() if call.function else code.calls_ahead()
    for model_call in dict.fromkeys([call, *(other for other in ahead if other.func.text == call.func.text)]):
        data, training = model_call.argument("inputs", 0), model_call.argument("training")
        if data is None or (training and code.value(training) is not False):
            return None  # `predict` would turn dropout off
        batched = f"{model_call.func.text}.predict({data.text}, batch_size={size}, verbose=0)"
        changes.append(model_call.replace(f"{code.spell('tensorflow.convert_to_tensor')}({batched})"))
    return memory_fix(scene, f"Run the model on {size} examples at a time", changes)
