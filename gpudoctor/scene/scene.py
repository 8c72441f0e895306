"""Everything that a cause may look at in a live kernel. Each fact is gathered on first use, and once."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import FrameType
from typing import Any

from gpudoctor.core.budget import Budget
from gpudoctor.core.containment import contained
from gpudoctor.core.machine import Machine
from gpudoctor.core.objects import distinct, is_a, is_top_level
from gpudoctor.parse import Report
from gpudoctor.parse.exception import chain_of
from gpudoctor.parse.frames import Frame
from gpudoctor.probes import backends
from gpudoctor.probes.backends.gauges import with_tensor_memory
from gpudoctor.probes.layers import has_trained
from gpudoctor.repair.code import Code
from gpudoctor.scene.keras_call import KERAS_METHODS, KerasCall, call_through, find_keras_call
from gpudoctor.source.history import History
from gpudoctor.system.machine import read_machine
from gpudoctor.system.other_frameworks import as_seen_by


class Scene:
    """All that can be seen of a failure. It holds the user's frames and objects, so it lasts for one diagnosis."""

    def __init__(
        self,
        report: Report,
        history: History,
        namespace: Mapping[str, Any],
        budget: Budget,
        error: BaseException | None = None,
    ) -> None:
        self.report, self.namespace, self.budget, self.error = report, namespace, budget, error
        self._history = history
        for call in filter(None, map(call_through, self.frames)):  # no probe must take an emptied model for a new one
            with contained():
                backends.active().note_failure(call.model, self.frames)

    @cached_property
    def machine(self) -> Machine:
        return with_tensor_memory(as_seen_by(self.report.framework, read_machine()))

    @cached_property
    def code(self) -> Code:
        own = {frame.f_code.co_name: frame.f_locals for frame in self.frames if self._is_in_a_cell(frame)}
        frames = [Frame(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in self._stack]
        frames += _where_the_op_was_made(self.report.traceback_of(self.report.tensorflows_error))
        return Code(self._history, self.namespace, self._history.places_of(frames), own, self.error)

    @cached_property
    def frames(self) -> list[FrameType]:
        """The live frames of the error and its causes, outermost first."""
        return [frame for frame, _ in self._stack]

    @cached_property
    def hidden_errors(self) -> list[BaseException]:
        """The errors that Keras has replaced with its own, as it does when it builds a model on JAX or PyTorch."""
        shown = chain_of(self.error) if self.error and not backends.active().runs_tensorflow_ops else []
        hidden: list[BaseException] = []
        link = shown[0].__context__ if shown else None
        while link and link not in hidden and _was_caught_by_keras(link):
            hidden.append(link)
            link = link.__context__
        return hidden

    @cached_property
    def call(self) -> KerasCall | None:
        """The `fit`, `evaluate` or `predict` that failed."""
        return find_keras_call(self.frames, self.code)

    @cached_property
    def models(self) -> list[Any]:
        """The Keras models involved, the one that failed first."""
        models = [self.call.model] if self.call else []
        models += [model for _, model in self.involved("Model")]
        return distinct(models)

    @property
    def model(self) -> Any:
        return self.models[0] if self.models else None

    @cached_property
    def datasets(self) -> list[Any]:
        """The `tf.data` pipelines involved, the one that was being read first."""
        data = [self.call.x, self.call.arguments.get("validation_data")] if self.call else []
        data += [dataset for _, dataset in self.involved("DatasetV2")]
        return distinct(value for value in data if is_a(value, "DatasetV2"))

    @property
    def is_training(self) -> bool:
        return self.call.trains if self.call else bool(self.code.calls("GradientTape"))

    @property
    def has_trained(self) -> bool:
        """Whether one of the models had trained before the step that failed."""
        if self.call and self.call.follows_training:
            return True
        return any(has_trained(model, failed_steps=self.is_training) for model in self.models)

    def involved(self, *classes: str) -> list[tuple[str, Any]]:
        """The user's variables of these library classes that the failed code uses, innermost first."""
        return [(name, value) for name, value in self.variables() if is_a(value, *classes)]

    def involved_data(self, *classes: str) -> list[tuple[str, Any]]:
        """As `involved`, and the tensors of any framework too."""
        return [(name, value) for name, value in self.variables() if is_a(value, *classes) or backends.is_tensor(value)]

    def variables(self) -> list[tuple[str, Any]]:
        """All that the failed code uses, innermost first."""
        own = (frame for frame in reversed(self.frames) if frame.f_globals is self.namespace)
        variables = [item for frame in own if not is_top_level(frame) for item in frame.f_locals.items()]
        return variables + [(name, self.namespace.get(name)) for name in self._names_used]

    def locals_named(self, name: str) -> Iterator[Any]:
        """The values of this local variable in every frame, the libraries' too, innermost first."""
        for frame in reversed(self.frames):
            if not is_top_level(frame) and name in frame.f_locals:
                yield frame.f_locals[name]

    def _is_in_a_cell(self, frame: FrameType) -> bool:
        """Whether the frame's code stands in a cell, or in a file that a cell has written."""
        file = frame.f_code.co_filename
        return frame.f_globals is self.namespace or (Frame(file).is_users and bool(self._history.locate(file, 1)))

    @cached_property
    def _names_used(self) -> list[str]:
        if not self.code.unfinished:
            return []
        written = [part.name for site in self.code.stack for part in site.walk() if part.name]
        return list(dict.fromkeys([*written, *sorted(self._history.reach(self.code.unfinished[0]).names)]))

    @cached_property
    def _stack(self) -> list[tuple[FrameType, int]]:
        chain = chain_of(self.error)[::-1] if self.error else []
        stacks = [list(traceback.walk_tb(link.__traceback__)) for link in [*chain, *self.hidden_errors]]
        return [entry for stack in sorted(stacks, key=_runs_through_tensorflow) for entry in stack]


def _was_caught_by_keras(error: BaseException) -> bool:
    first = error.__traceback__
    return first is not None and Frame(first.tb_frame.f_code.co_filename).in_tensorflow


def _runs_through_tensorflow(stack: list[tuple[FrameType, int]]) -> bool:
    return any(Frame(frame.f_code.co_filename).in_tensorflow for frame, _ in stack)


def _where_the_op_was_made(quoted: Sequence[Frame]) -> list[Frame]:
    """A graph error quotes the stack of its first trace, whose outer part may be an earlier cell's call."""
    entries = [at for at, frame in enumerate(quoted) if frame.in_tensorflow and frame.function in KERAS_METHODS]
    inner = quoted[entries[-1] if entries else 0 :]
    return [frame for frame in inner if frame.is_users and not frame.function.startswith(("<module>", "<cell line"))]
