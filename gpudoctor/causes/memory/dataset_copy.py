"""A whole array is copied to the GPU at once."""

from __future__ import annotations

import ast
import textwrap
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import LIKELY, POSSIBLE, PROOF, Cause, Finding, Match, Sign
from gpudoctor.causes.memory.shared.fixes import memory_fix
from gpudoctor.causes.memory.shared.gpu_holders import held_by_others
from gpudoctor.causes.memory.shared.room import RELEASE, arrays_copied, failed_gpu, limit_of
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import size
from gpudoctor.probes.allocator import failed_allocation
from gpudoctor.probes.data import columns
from gpudoctor.probes.holders import largest_holders, size_of
from gpudoctor.repair.code import head_of
from gpudoctor.scene.keras_call import DEFAULT_BATCH_SIZE, KerasCall
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_CONVERSIONS = ("from_tensor_slices", "from_tensors", "constant", "convert_to_tensor")
_TAKEN_OVER = ("y", "batch_size", "validation_split", "validation_batch_size")  # by a pipeline
_SMALL, _SMALL_SHARE = 128 << 20, 0.05  # an array under this is not what fills a GPU
_STREAM = "Feed the array in batches, through `tf.data.Dataset.from_generator` or a `keras.utils.PyDataset`."


def _says(match: Match) -> str:
    allocation = failed_allocation(match.report)
    amount = allocation.size
    if amount and _is_the_last_straw(amount, allocation.limit):
        return f"The GPU is already full, and has no room for the copy of an array of {size(amount)}"
    return f"A whole array{f' of {size(amount)}' if amount else ''} is copied to the GPU at once, and does not fit"


def _is_the_last_straw(amount: int, limit: int | None) -> bool:
    return amount < (limit * _SMALL_SHARE if limit else _SMALL)


def _examine(scene: Scene, match: Match) -> Finding | None:
    gpu, allocation = failed_gpu(scene), failed_allocation(scene.report)
    if gpu and (taken := held_by_others([gpu])) and taken.settles:
        return None  # memory.gpu-unavailable looks next
    call = scene.call
    if call and (arrays := columns(call.x, call.text_of("x"))):
        name, amount, fix = call.text_of("x"), sum(size_of(column.value) for column in arrays), _stream(scene, call)
    elif conversion := scene.code.failing_call(*_CONVERSIONS):
        largest = max(conversion.walk(ast.Name), key=lambda site: size_of(scene.code.value(site)))
        name, amount, fix = largest.text, size_of(scene.code.value(largest)), _keep_in_ram(scene)
    else:
        return None
    limit, asked = limit_of(scene, allocation), allocation.size or 0
    if limit and _is_the_last_straw(max(amount, arrays_copied(scene), asked), limit):
        return _already_full(scene, f"`{name}` ({size(amount)})", limit)
    return Finding(
        f"All of `{name}` ({size(amount)}) is copied to the GPU at once, and does not fit",
        ["The batch size does not matter: the copy is made before any batch is cut."],
        [fix],
        holders=largest_holders(scene.namespace),
        probed=2 * amount >= asked,
    )


def _already_full(scene: Scene, array: str, limit: int) -> Finding:
    gpu = failed_gpu(scene)
    in_use = failed_allocation(scene.report).in_use or (gpu and gpu.tensorflow_memory and gpu.tensorflow_memory.current)
    taken_up = f"about {size(in_use)} of " if in_use else ""
    return Finding(
        f"Other tensors fill {taken_up}the {size(limit)} available, so that even {array} cannot be copied to the GPU",
        ["The array is not the problem, and a smaller batch does not help."],
        holders=largest_holders(scene.namespace),
        remedies=[RELEASE, "If that frees too little, restart the kernel."],
        probed=bool(in_use),
    )


def _keep_in_ram(scene: Scene) -> Fix | None:
    converting = (site for site in scene.code.stack if any(part.callee in _CONVERSIONS for part in head_of(site)))
    statement = next(converting, None)
    if statement is None or hasattr(statement.node, "body"):
        return None
    return memory_fix(scene, "Keep the data in RAM", [statement.replace(_on_the_cpu(scene, statement.text))])


def _on_the_cpu(scene: Scene, statements: str) -> str:
    return f'with {scene.code.spell("tensorflow.device")}("/CPU:0"):\n{textwrap.indent(statements, "    ")}'


def _stream(scene: Scene, call: KerasCall) -> Fix | None:
    """Give the call a pipeline over its arrays, in place of them and of the arguments that cut them."""
    site, x = call.site, call.site_of("x")
    if site is None or x is None or call.position("batch_size") is None:
        return None
    if call.arguments.get("sample_weight") is not None:
        return None
    arguments = {name: argument for name in _TAKEN_OVER if (argument := call.site_of(name))}
    lines, changes = _pipelines(scene, call, site, x, arguments)
    changes += [
        site.precede(_on_the_cpu(scene, "\n".join(lines))),
        x.replace(scene.code.new_name("batches")),
        *site.remove_arguments("shuffle", *arguments),
    ]
    positional = (argument for name, argument in arguments.items() if not site.argument(name))
    changes += [argument.replace("None") for argument in positional]
    return memory_fix(scene, "Keep the data in RAM and stream it to the GPU in batches", changes)


def _pipelines(
    scene: Scene, call: KerasCall, site: Site, x: Site, arguments: dict[str, Site]
) -> tuple[list[str], list[Change]]:
    """The lines that make `batches` and any for validation, and the change that gives the call the latter."""
    inputs = f"tuple({x.text})" if type(call.x) is list else x.text
    data = f"({inputs}, {arguments['y'].text})" if "y" in arguments else f"({inputs},)"
    slices = scene.code.spell("tensorflow.data.Dataset.from_tensor_slices")
    batched = f".batch({arguments['batch_size'].text if 'batch_size' in arguments else DEFAULT_BATCH_SIZE})"
    own_size = arguments.get("validation_batch_size")
    batched_for_validation = f".batch({own_size.text})" if own_size else batched
    examples, batches, validation = map(scene.code.new_name, ("examples", "batches", "validation_batches"))
    lines = [f"{examples} = {slices}({data})"]
    changes: list[Change] = []
    held_out = call.site_of("validation_data")
    if held_out and type(call.arguments.get("validation_data")) in (tuple, list):
        lines.append(f"{validation} = {slices}(tuple({held_out.text})){batched_for_validation}")
        changes.append(held_out.replace(validation))
    elif "validation_split" in arguments:
        split = scene.code.new_name("n_train")
        lines.append(f"{split} = int(len({examples}) * (1 - {arguments['validation_split'].text}))")
        halves = f"{examples}.take({split}), {examples}.skip({split}){batched_for_validation}"
        lines.append(f"{examples}, {validation} = {halves}")
        changes.append(site.set_argument("validation_data", validation))
    shuffled = f".shuffle(len({examples}))" if call.method == "fit" and call.arguments.get("shuffle", True) else ""
    lines.append(f"{batches} = {examples}{shuffled}{batched}.prefetch(2)")
    return lines, changes


CAUSE = Cause(
    id="memory.dataset-copy",
    summary="A whole array is copied to the GPU at once, and does not fit",
    explanation="Keras turns a NumPy array into one tensor before it cuts batches, so the batch size does not matter.",
    check="The error comes before the first step, and the allocator's log asks for the size of the whole array.",
    remedies=[
        'Build a `tf.data` pipeline inside `with tf.device("/CPU:0"):`, and pass that to `fit`.',
        "Store the array as `float32` or `uint8`, not `float64`.",
        "If it fitted before, run `%gpudoctor free` and call `keras.backend.clear_session()`.",
    ],
    is_narrow=True,
    signs=[
        Sign("Failed copying input tensor from … Dst tensor is not initialized", PROOF, _says),
        Sign("Dst tensor is not initialized", LIKELY, _says),
        Sign("ran out of memory trying to allocate …requested by op _EagerConst", PROOF, _says, gives_way=True),
        Sign(
            "{Cannot create a tensor proto whose content is larger|GraphDef cannot be larger} than 2GB",
            LIKELY,
            "A whole array is copied into the graph as one constant, which may hold 2 GB at most",
            advice=_STREAM,
        ),
        Sign("Failed copying input tensor from …CPU:0 to …in order to run _EagerConst", POSSIBLE, _says),
        Sign(
            "tensorflow.GraphDef {exceeds|exceeded} maximum protobuf size",
            LIKELY,
            "A whole array is copied into the graph as one constant, which may hold 2 GB at most",
            advice=_STREAM,
        ),
    ],
    examine=_examine,
)
