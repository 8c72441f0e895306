"""Everything that one error text says."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from gpudoctor.core.machine import Framework
from gpudoctor.core.wording import shorten
from gpudoctor.parse import frameworks
from gpudoctor.parse.clean import clean_lines
from gpudoctor.parse.frames import Frame, split_frames
from gpudoctor.parse.nodes import find_device, find_node, find_op
from gpudoctor.parse.passages import Passage, split_passages
from gpudoctor.parse.phrase import Found, normalise, phrase

MOST_CHARACTERS = 400_000
_LONGEST_CHAIN = 12
_INNERMOST_FRAMES = 50

_TENSORFLOW_WORDS = re.compile(
    r"\[\[(?:\{\{)?[nN]ode|\{\{(?:function_)?node |\[Op:|Graph execution error|root error\(s\) found"
    r"|in user code:|Exception encountered when calling|Function call stack:|Detected at node|tensorflow\.python\."
    r"|\btf\.(?:Tensor|Variable|function|keras|data)\b|\bKeras(?:Tensor)?\b|module '(?:tensorflow|keras)|\(op: '"
)
# Those of them that Keras on another back end never prints.
_OWN_WORDS = re.compile(r"Graph execution error|in user code:|\{\{(?:function_)?node |\[Op:|\btf\.Tensor\b")
_OP_ERRORS = frozenset(
    f"{status}Error"
    for status in ("InvalidArgument", "ResourceExhausted", "DataLoss", "FailedPrecondition", "Unimplemented")
) | {"OperatorNotAllowedInGraphError", "InaccessibleTensorError", "StagingError"}
_FAILED_OP = re.compile(
    r"OP_REQUIRES failed at \S+ : (?!Out of range|OUT_OF_RANGE|Cancelled|CANCELLED|Not found|NOT_FOUND)"
)
_LAYER = re.compile(r"when calling layer ['\"]([^'\"]{1,200})['\"]|when calling (\w+)\.call\(\)")


@dataclass(frozen=True)
class Report:
    text: str  # cleaned
    frames: tuple[Frame, ...]  # outermost first
    passages: tuple[Passage, ...]
    keras_back_end: Framework | None = None  # known in a live kernel; Keras drops the frames that would show it

    @cached_property
    def errors(self) -> tuple[Passage, ...]:
        return tuple(passage for passage in self.passages if passage.kind == "error")

    @cached_property
    def root(self) -> Passage | None:
        """The first error that says something and is not a cancellation."""
        pool = self.errors or [passage for passage in self.passages if passage.kind == "other"] or self.passages
        return min(pool, key=lambda passage: (not passage.message, passage.is_cancellation), default=None)

    @cached_property
    def tensorflows_error(self) -> Passage | None:
        """As `root`, but past an error of the user's own that was being handled when TensorFlow failed."""
        told = (error for error in self.errors if error.message and not error.is_cancellation)
        return next(filter(self._is_tensorflows, told), self.root)

    @property
    def error_type(self) -> str | None:
        return self.root.error_type if self.root else None

    @property
    def is_cut_off(self) -> bool:
        """Whether the text stops before any error has said what went wrong."""
        return not any(error.message for error in self.errors)

    @cached_property
    def node(self) -> str | None:
        return find_node(self._failures) or find_node(self.text)

    @cached_property
    def op(self) -> str | None:
        return find_op(self._failures, self.node) or find_op(self.text, self.node)

    @property
    def device(self) -> str | None:
        return find_device(self._failures)

    @property
    def layer(self) -> str | None:
        """The innermost layer that Keras was calling: its name in Keras 2, its class in Keras 3."""
        called = _LAYER.findall(self.text)
        return "".join(called[-1]) if called else None

    @cached_property
    def user_frames(self) -> tuple[Frame, ...]:
        return tuple(frame for frame in self.frames if frame.is_users)

    @cached_property
    def from_tensorflow(self) -> bool:
        """Whether TensorFlow, or Keras on any back end, raised the error. A start-up log does not show that."""
        return (
            any(frame.in_tensorflow for frame in self.frames)
            or self._has_an_op_error
            or any(_TENSORFLOW_WORDS.search(passage.text) for passage in self.errors or self._unlogged)
            or (not self.errors and any(_FAILED_OP.search(passage.text) for passage in self.passages))
            or "tensorflow.python.framework.errors" in self.text
            or "(see above for traceback)" in self.text
        )

    @cached_property
    def framework(self) -> Framework | None:
        """The framework that failed. None if the text does not show it, as for many of Keras' own errors."""
        if self._has_an_op_error or "framework.errors_impl" in self.text:
            return "TensorFlow"
        if worded := frameworks.by_wording(self._typed_failures):
            return worded
        if self.through_keras and self.keras_back_end:
            return self.keras_back_end
        if framed := frameworks.by_frames(self.frames):
            return framed
        if self.from_tensorflow:
            return "TensorFlow" if not self.through_keras or _OWN_WORDS.search(self.text) else None
        return frameworks.by_hints(self.text)

    @cached_property
    def through_keras(self) -> bool:
        return self.from_tensorflow and frameworks.shows_keras(self.frames, self._failures)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it comes from JAX or PyTorch without Keras. Then only a failure of the GPU is ours."""
        if self.framework not in ("JAX", "PyTorch") or self.from_tensorflow or "keras" in self.lowered:
            return False
        # An excerpt without frames may have lost those of Keras, so it needs the framework's own wording.
        return bool(self.frames or frameworks.by_wording(self._typed_failures))

    @property
    def is_ours(self) -> bool:
        """Whether it gets a card even if no cause explains it."""
        on_the_gpu = self.is_plain and any(frameworks.shows_the_gpu(error.text) for error in self.errors)
        return self.from_tensorflow or on_the_gpu

    def traceback_of(self, error: Passage | None) -> tuple[Frame, ...]:
        """Its own frames, or the next error's if none is the user's. Those of later errors only raise it again."""
        from_there = self.errors[self.errors.index(error) :][:_LONGEST_CHAIN] if error in self.errors else ()
        tracebacks = (self.frames[later.frames.start : later.frames.stop] for later in from_there)
        return next((frames for frames in tracebacks if any(frame.is_users for frame in frames)), self.frames)

    def find(self, template: str) -> Found | None:
        """The first place where a message, never quoted source, reads like the template (see phrase.py)."""
        return next(phrase(template).find_in(self.messages, self.lowered), None)

    def has(self, *templates: str) -> bool:
        return any(self.find(template) for template in templates)

    def ran_through(self, *words: str) -> bool:
        """Whether the node's name, or a frame's file or function, contains one of these lower-case words."""
        return any(word in self._trail for word in words)

    def passage_at(self, offset: int) -> Passage:
        """The passage at this offset in `messages`."""
        return self.passages[bisect_right(self._ends, offset)]

    @cached_property
    def messages(self) -> str:
        """The passages as phrases are matched against them, one on each line."""
        return "\n".join(self._normalised)

    @cached_property
    def lowered(self) -> str:
        return self.messages.lower()

    @property
    def _has_an_op_error(self) -> bool:
        return any(error.error_type in _OP_ERRORS for error in self.errors)

    def _is_tensorflows(self, error: Passage) -> bool:
        return (
            error.error_type in _OP_ERRORS
            or bool(_TENSORFLOW_WORDS.search(error.text))
            or any(self.frames[at].in_tensorflow for at in error.frames[-_INNERMOST_FRAMES:])
        )

    @cached_property
    def _normalised(self) -> list[str]:
        return [
            normalise(f"{passage.error_type}: {passage.text}" if passage.error_type else passage.text)
            for passage in self.passages
        ]

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(len(line) + 1 for line in self._normalised))

    @cached_property
    def _unlogged(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.kind != "native"]

    @cached_property
    def _failures(self) -> str:
        failures = [passage for passage in self.errors or self.passages if not passage.is_cancellation]
        return "\n".join(passage.text for passage in failures)

    @cached_property
    def _typed_failures(self) -> str:
        return "\n".join(f"{passage.error_type}: {passage.text}" for passage in self.errors or self.passages)

    @cached_property
    def _trail(self) -> str:
        places = (f"{frame.file} {frame.function}" for frame in self.frames)
        return " ".join([self.node or "", *places]).replace("\\", "/").lower()


def parse(text: str, keras_back_end: Framework | None = None) -> Report:
    lines = clean_lines(shorten(text, MOST_CHARACTERS))
    frames, others = split_frames(lines)
    return Report("\n".join(lines), tuple(frames), tuple(split_passages(others)), keras_back_end)
