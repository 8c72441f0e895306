"""Hold every `flow_from_dataframe` and `flow_from_directory` to what Keras asks of it, and repair them in one fix."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.causes.cause import PROOF, STRONG, Finding, Match, Sign
from gpudoctor.causes.shared.flows.files import file_faults
from gpudoctor.causes.shared.flows.labels import label_faults
from gpudoctor.causes.shared.flows.proposals import joined_finding
from gpudoctor.scene.image_flows import flows_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def is_refused_by_a_flow(match: Match) -> bool:
    """Whether `flow_from_dataframe` has refused its table."""
    return match.report.ran_through("flow_from_dataframe") and match.report.ran_through("preprocessing/image")


FLOW_SIGNS = [
    Sign(
        "If class_mode={mode}, y_col={column:text} column values must be",
        PROOF,
        "`class_mode={mode}` takes only strings, and `{column}` holds something else",
        advice="Pass `class_mode='raw'` to keep numbers as they are, or convert `{column}` with `astype(str)`.",
    ),
    Sign(
        "All values in column x_col={column} must be strings",
        PROOF,
        "`{column}` must hold file names, and holds something other than strings",
        advice="Make each value a file name, with its extension, as in `df[column].astype(str) + '.jpg'`.",
    ),
    Sign(
        "If class_mode=binary there must be 2 classes",
        PROOF,
        "`class_mode='binary'` needs exactly two classes",
        advice="Use `class_mode='categorical'` or `'sparse'`, with the loss that goes with it.",
    ),
    Sign(
        "KeyError:",
        STRONG,
        "`flow_from_dataframe` asks for a column that the table does not have",
        when=is_refused_by_a_flow,
        advice="Check `x_col` and `y_col`. For a table without labels, pass `class_mode=None, shuffle=False`.",
    ),
]


def examine_flows(scene: Scene) -> Finding | None:
    flows = flows_of(scene)
    files = [proposal for flow in flows for proposal in file_faults(scene, flow, flows)]
    labels = [proposal for flow in flows for proposal in label_faults(scene, flow, flows)]
    is_about_labels = scene.report.has("class_mode=", "KeyError")
    faults = [*labels, *files] if is_about_labels else [*files, *labels]
    needed = scene.code.calls_for_cell("flow_from_dataframe", "flow_from_directory")
    if not any(fault.site in needed for fault in faults):
        return None
    return joined_finding(scene.code, [fault for fault in faults if fault.changes or fault.site in needed])
