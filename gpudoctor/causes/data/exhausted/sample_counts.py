"""`take` and `skip` count batches after `batch`, but are given numbers of samples."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gpudoctor.causes.data.exhausted.chains import start_of
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.probes import pipeline
from gpudoctor.probes.counts import Shortage, batch_size_of
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.usage import base_name

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.changes import Change


def counted_in_samples(scene: Scene, skip: Site, shortage: Shortage) -> tuple[list[str], Fix | None]:
    """The evidence, and a fix that changes every split of that pipeline together."""
    code = scene.code
    size, skipped = batch_size_of(pipeline.inputs_of(shortage.stage.dataset)[0]), shortage.stage.parameters["count"]
    if not size or not shortage.received or not shortage.received < skipped < shortage.received * size:
        return [], None
    amounts = _splitting_calls(code, skip)
    evidence = [f"After `batch({size})`, `take` and `skip` count batches, but {skipped} is a number of samples."]
    leak = ""
    if any(call.callee == "take" for call in amounts):
        evidence.append("`take` kept every batch, so a model trained on that part has seen the held-out samples too.")
        leak = "the model has trained on samples that would now be held out" if scene.has_trained else ""
    are_whole_batches = all(type(value) is int and value % size == 0 for value in map(code.value, amounts.values()))
    changes = (
        [_in_batches(amount, size) for amount in amounts.values()]
        if are_whole_batches
        else _unbatched(list(amounts), size)
    )
    return evidence, code.fix("Split by samples and run again", changes, needs_restart=leak)


def _splitting_calls(code: Code, skip: Site) -> dict[Site, Site]:
    """Each `take` and `skip` that splits the same pipeline, with its count. A look at one batch is no split."""
    root = start_of(skip)
    statements = [skip.statement] if skip.function else code.history.mentioning(base_name(root.node) or skip.text)
    amounts = {}
    for statement in statements:
        if not isinstance(statement.node, ast.Assign) and statement is not skip.statement:
            continue
        for call in site_of(statement).calls("take", "skip"):
            amount = call.argument("count", 0)
            if call.text.startswith(root.text) and amount and code.value(amount) not in (1, -1):
                amounts[call] = amount
    return amounts


def _in_batches(amount: Site, size: int) -> Change:
    return amount.replace(f"{amount.text if amount.text.isdigit() else amount.operand} // {size}")


def _unbatched(calls: list[Site], size: int) -> list[Change]:
    """Take the batches apart before each chain of these calls, and make them again after it."""
    receivers = [call.receiver for call in calls if call.receiver]
    starts = [receiver for receiver in receivers if receiver.callee not in ("take", "skip")]
    ends = [call for call in calls if call not in receivers]
    return [*wrap_each(starts, "", ".unbatch()"), *wrap_each(ends, "", f".batch({size})")]
