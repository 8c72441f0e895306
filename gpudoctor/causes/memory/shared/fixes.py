"""The cells that make a model's work fit in memory."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gpudoctor.causes.memory.shared.batch import Batch, same_work
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute
from gpudoctor.probes.holders import tensors_held_by
from gpudoctor.probes.layers import all_layers, children, kind_of
from gpudoctor.repair.keras_state import layers_of
from gpudoctor.scene.layer_sites import site_of_layer
from gpudoctor.source.changes import Change, Insert, Prepare, Rerun
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_WORTH_FREEING = 1 << 20
_FREE = "%gpudoctor free  # the failed cell still holds its tensors"


def memory_fix(
    scene: Scene, title: str, changes: Iterable[Change | None], consequences: Sequence[str] = ()
) -> Fix | None:
    """A fix that first lets go of the failed cell's tensors, if it holds any."""
    changes = list(changes)
    if tensors_held_by(scene.frames) >= _WORTH_FREEING:
        changes.append(Prepare(_FREE))
        consequences = [*consequences, "clears the last traceback and `Out`"]
    return scene.code.fix(title, changes, consequences=consequences)


def smaller_batch(scene: Scene, batch: Batch, size: int) -> Fix | None:
    steps = f"takes {batch.size / size:.3g} times as many optimizer steps" if _trains_with(scene, batch) else None
    return memory_fix(scene, f"Use batches of {size}", same_work(scene, batch, size), [steps] if steps else [])


def accumulated_batch(scene: Scene, batch: Batch, size: int) -> Fix | None:
    code, optimizer = scene.code, attribute(scene.model, "optimizer")
    if not _trains_with(scene, batch) or "gradient_accumulation_steps" not in getattr(optimizer, "__dict__", ()):
        return None  # Keras 2 has no such setting
    given = next((it.argument("optimizer", 0) for it in reversed(code.calls("compile"))), None)
    if given is None:
        return None
    origin, steps = code.origin(given), math.ceil(batch.size / size)
    if origin.callee == kind_of(optimizer):
        change = origin.set_argument("gradient_accumulation_steps", str(steps))
    elif isinstance(code.value(origin), str):
        kind = code.spell(f"keras.optimizers.{kind_of(optimizer)}")
        change = given.replace(f"{kind}(gradient_accumulation_steps={steps})")
    else:
        return None
    title = f"Use batches of {size}, and add up {steps} of them for each step as if the batch were {batch.size}"
    return memory_fix(scene, title, [*same_work(scene, batch, size), change], ["the optimizer restarts"])


def mixed_precision(scene: Scene) -> Fix | None:
    """Only GPUs of compute capability 7.0 and up have float16 units."""
    code, model = scene.code, scene.model
    gpus = [it for it in scene.machine.gpus if it.tensorflow_index is not None] or scene.machine.gpus
    capable = bool(gpus) and all((gpu.compute_capability or ()) >= (7, 0) for gpu in gpus)
    if not (capable and scene.call and children(model)) or "float16" in str(attribute(model, "compute_dtype")):
        return None
    layers, name = all_layers(model), code.name_of(model)
    last, binding = site_of_layer(code, children(model)[-1], layers), name and code.binding(name)
    if not (last and binding):
        return None
    first = min([binding.statement, *layers_of(binding.statement, code.history, scene.namespace)])
    policy = Insert(f'{code.spell("keras.mixed_precision.set_global_policy")}("mixed_float16")', before=first)
    changes: list[Change] = [policy, Rerun(binding.statement), last.set_argument("dtype", '"float32"')]
    effect = "layers made from now on compute in float16, which halves their outputs but may not be enough"
    return memory_fix(scene, "Use mixed precision", changes, [effect])


def pooling_for_flatten(scene: Scene) -> Fix | None:
    code = scene.code
    flattens = code.calls("Flatten")
    kinds = [it.callee for it in code.calls()] + [kind_of(it) for it in all_layers(*scene.models)]
    ranks = {kind[-2:] for kind in kinds if "Conv" in kind and kind[-2:] in ("1D", "2D", "3D")}
    if any(it.argument("include_top") for it in code.calls()):
        ranks.add("2D")
    if len(flattens) != 1 or len(ranks) != 1:
        return None
    pooling = f"GlobalAveragePooling{ranks.pop()}"
    change = flattens[0].func.replace(code.spell(f"keras.layers.{pooling}"))
    effect = "changes the model: the next layer sees each channel's average, not its every position"
    return memory_fix(scene, f"Use `{pooling}` in place of `Flatten`", [change], [effect])


def predict_in_batches(scene: Scene, call: Site, size: int) -> Fix | None:
    if call.argument("inputs", 0) is None or scene.is_training:
        return None
    code, changes = scene.code, []
    ahead = call.function.calls() if call.function else code.calls_ahead()
    for each in dict.fromkeys([call, *(other for other in ahead if other.func.text == call.func.text)]):
        data, training = each.argument("inputs", 0), each.argument("training")
        if data is None or (training and code.value(training) is not False):
            return None  # `predict` would turn dropout off
        batched = f"{each.func.text}.predict({data.text}, batch_size={size}, verbose=0)"
        changes.append(each.replace(f"{code.spell('tensorflow.convert_to_tensor')}({batched})"))
    return memory_fix(scene, f"Run the model on {size} examples at a time", changes)


def _trains_with(scene: Scene, batch: Batch) -> bool:
    return scene.is_training and not batch.name.lower().startswith("val")
