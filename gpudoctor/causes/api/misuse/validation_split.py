"""`validation_split` is given with a pipeline, which Keras cannot split."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.api.shared.uses import one_minus
from gpudoctor.causes.cause import Finding
from gpudoctor.core.objects import is_a
from gpudoctor.probes.pipeline import stages

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def split_of_a_pipeline(scene: Scene) -> Finding | None:
    code, call = scene.code, scene.call
    data, share = (call.site_of("x"), call.site_of("validation_split")) if call else (None, None)
    if not (call and call.site and data and share and is_a(call.x, "DatasetV2")):
        return None
    headline = f"`validation_split` works only on arrays, and `{call.text_of('x')}` is a pipeline"
    reshuffles = any(
        stage.parameters.get("reshuffle_each_iteration", stage.kind == "shuffle") for stage in stages(call.x)
    )
    if reshuffles or not data.name or int(call.x.cardinality()) < 2:
        return Finding(
            headline,
            ["Split it before `shuffle`, or each epoch would validate on what others trained on."],
            probed=True,
        )
    kept = code.new_name("train_batches")
    changes = [
        call.site.precede(f"{kept} = int(len({data.text}) * ({one_minus(share)}))"),
        data.replace(f"{data.text}.take({kept})"),
        call.site.set_argument("validation_data", f"{data.text}.skip({kept})"),
        *call.site.remove_arguments("validation_split"),
    ]
    return Finding(headline, fixes=[code.fix("Hold out the last batches", changes)], set_in=share.location, probed=True)
