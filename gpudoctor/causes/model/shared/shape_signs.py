"""The messages that the shape causes share, and where in a model the op stood."""

from __future__ import annotations

import re

from gpudoctor.causes.cause import Match

_SCORING = re.compile(
    r"(?<![a-z])loss|entropy|(?<![a-z])metric|accuracy|mean_(?:squared|absolute)|(?<![a-z])(?:mse|mae|huber|dice|hinge)"
    r"|kl_divergence|cosine_similarity|confusion_matrix"
)
# Keras 2 gives the ops of a layer or a loss a scope, but not those of a metric.
_METRIC_NODE = re.compile(r"(?:Equal|LogicalAnd|Squeeze|remove_squeezable_dimensions/Squeeze)(?:_\d+)?")
_INNERMOST_FRAMES = 4

# Two shapes that disagree, in a loss or in any other op: where the op ran tells which.
TWO_SHAPES = (
    "Incompatible shapes: {a:shape} vs{.|} {b:shape}",
    "Shapes {a:shape} and {b:shape} are incompatible",
    "Shapes {a:shape} and {b:shape} must have the same rank",
    "Dimensions must be equal, but are …with input shapes: {a:shape}, {b:shape}",
    "must have the same size and shape. Input 0: {a:shape} != input …: {b:shape}",
    "op … with incompatible shapes: …{a:shape} and …{b:shape}",
)
# JAX and PyTorch say these without Keras too, and then they are not ours.
JAX_SHAPES = (
    "got incompatible shapes for broadcasting: {a:shape}, {b:shape}",
    "Incompatible shapes for broadcasting: shapes=[{a:shape}, {b:shape}",
)
TORCH_SIZES = (
    "The size of tensor a ({m:int}) must match the size of tensor b ({n:int}) at non-singleton dimension {axis:int}"
)
NO_SHAPES = (
    "required broadcastable shapes",
    "Dimensions must be equal, but are {m:int} and {n:int}",
    "Can not squeeze dim[{axis:int}], expected a dimension of 1, got {n:int}",
    "{Dimensions must be equal|Can not squeeze dim}",
    "Incompatible shapes for broadcasting: (… and (",
    "Incompatible shapes: … vs",
    "InvalidArgumentError: Incompatible shapes",
    "ValueError: Shapes … and … {are incompatible|are not compatible|must have the same rank}",
)


def in_scoring(match: Match) -> bool:
    """Whether the op belongs to a loss or a metric, rather than to a layer."""
    report = match.report
    if report.node and _SCORING.search(report.node.lower()):
        return True
    if _METRIC_NODE.fullmatch(report.node or "") and report.has("{train|test}_function"):
        return True
    if report.layer:
        return False
    places = (
        "/".join([*re.split(r"[\\/]", frame.file)[-2:], frame.function]) for frame in report.frames[-_INNERMOST_FRAMES:]
    )
    return any(_SCORING.search(place.lower()) for place in places) or report.has("Error when computing loss")


def outside_scoring(match: Match) -> bool:
    return not in_scoring(match)


def about_weights(match: Match) -> bool:
    """Loading weights words its mismatches as ops do."""
    return match.report.ran_through("load_weights", "set_weights", "restore", "checkpoint", "saving", "assign")
