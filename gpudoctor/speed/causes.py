"""The reasons for which a cell is slow. They raise nothing, so they have no signs: a measurement decides."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.speed.meter.ledger import ARITHMETIC, DATA, PYTHON, TRACING

if TYPE_CHECKING:
    from gpudoctor.speed.candidates.candidate import Profile

INPUT_PIPELINE, EAGER, RETRACING = "speed.input-pipeline", "speed.eager", "speed.retracing"
ONE_AT_A_TIME, STEP_OVERHEAD, COMPUTE = "speed.one-at-a-time", "speed.step-overhead", "speed.compute"
MANY_TRACES = 3
_TINY_STEP = 0.003  # seconds


@dataclass(frozen=True)
class SpeedCause:
    id: str
    headline: str  # follows "Cell [3]"
    explanation: str
    remedies: tuple[str, ...]  # for a card on which no fix has gained


ALL = (
    SpeedCause(
        INPUT_PIPELINE,
        "spends its time waiting for data",
        "The model is idle while each batch is read and prepared.",
        (
            "Do the work that is the same in each epoch once, and save its result: resized images, or arrays.",
            "Copy files from a mounted drive to the local disk first, as one archive.",
            "Move augmentation into Keras layers of the model, which run on the GPU.",
        ),
    ),
    SpeedCause(
        EAGER,
        "runs its model op by op",
        "Outside a graph, Python hands each op to the device alone, which takes longer than the op itself.",
        ("Put the step into a `tf.function`, and keep `print`, `.numpy()` and appending to lists outside it.",),
    ),
    SpeedCause(
        RETRACING,
        "traces a function again and again",
        "A `tf.function` builds a new graph for each new shape or Python value, and each time that it is defined.",
        ("Define the function and its model once, pass it tensors, and give it an `input_signature`.",),
    ),
    SpeedCause(
        ONE_AT_A_TIME,
        "gives its model one example at a time",
        "Each call has a fixed cost, which for a few rows is far more than their arithmetic.",
        ("Collect the inputs, and call the model once on all of them.",),
    ),
    SpeedCause(
        STEP_OVERHEAD,
        "takes steps that are too small to fill the device",
        "Starting a step, and the Python around it, takes longer than the step's arithmetic.",
        ("Use a larger batch. That changes the training, so the learning rate may need to change too.",),
    ),
    SpeedCause(
        COMPUTE,
        "spends its time on the model's own arithmetic",
        "The data arrives in time, and little is lost between the steps.",
        ("Only less work or a faster device will help: a smaller model, smaller inputs, or fewer epochs.",),
    ),
)
BY_ID = {cause.id: cause for cause in ALL}


def judged(profile: Profile) -> SpeedCause:
    """By the largest share of the time, for a cell that no candidate has made faster."""
    reading, shares = profile.reading, dict(profile.shares)
    if not any(calls.traces >= MANY_TRACES for calls in reading.calls):
        del shares[TRACING]  # compiling once is no fault
    largest = max(shares, key=shares.__getitem__)
    if largest == ARITHMETIC and any(
        0 < calls.step_seconds < _TINY_STEP for calls in reading.calls_of("fit", "traced")[:1]
    ):
        return BY_ID[STEP_OVERHEAD]
    if largest != PYTHON:
        return BY_ID[{DATA: INPUT_PIPELINE, TRACING: RETRACING, ARITHMETIC: COMPUTE}[largest]]
    in_the_model = sum(calls.seconds for calls in reading.calls)
    if in_the_model <= reading.booked / 4 and not reading.calls_of("gradient"):
        return BY_ID[INPUT_PIPELINE]  # the Python is the user's own, between the model's calls
    if any(calls.is_eager or calls.kind == "gradient" for calls in reading.calls):
        return BY_ID[EAGER]
    slowest = max(reading.calls, key=lambda calls: calls.seconds)
    if slowest.count > 2 and (slowest.kind in ("predict", "fit", "evaluate") or slowest.has_single_rows):
        return BY_ID[ONE_AT_A_TIME]
    return BY_ID[EAGER if slowest.kind == "layer" else STEP_OVERHEAD]


def advice(cause: SpeedCause, profile: Profile) -> Iterator[str]:
    if cause.id == COMPUTE and not profile.has_a_gpu:
        yield "This ran on the CPU. A GPU does such work many times as fast."
    if cause.id == COMPUTE and profile.has_a_gpu:
        yield "On a GPU with tensor cores, try `keras.mixed_precision`. That changes the numbers a little."
    yield from cause.remedies
