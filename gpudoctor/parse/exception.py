"""A live exception as text, so that it takes the same road as a pasted one."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Iterator
from types import FrameType

from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import shorten

_LONGEST_MESSAGE = 100_000
_LONGEST_CHAIN = 12
_MOST_FRAMES = 200


def chain_of(error: BaseException) -> list[BaseException]:
    """The exception, its causes and the members of groups, earliest first."""
    chain: dict[int, BaseException] = {}
    waiting = [error]
    while waiting and len(chain) < _LONGEST_CHAIN:
        link = waiting.pop()
        if id(link) not in chain:
            chain[id(link)] = link
            earlier = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
            if earlier is not None:
                waiting.append(earlier)
            if any(base.__name__ == "BaseExceptionGroup" for base in type(link).__mro__):
                waiting += link.args[1]
    return list(chain.values())[::-1]


def message_of(error: BaseException) -> str:
    try:
        return shorten(str(error), _LONGEST_MESSAGE)
    except Exception:
        return "<the message cannot be printed>"


def exception_text(error: BaseException) -> str:
    separator = "\n\nThe above exception was the direct cause of the following exception:\n\n"
    return separator.join("\n".join(_lines(link)) for link in chain_of(error))


def _is_a_keras_layers_slip(frame: FrameType) -> bool:
    """Whether PyTorch's base class of a Keras layer refuses a name here. The frame would make the error PyTorch's."""
    is_pytorchs = frame.f_code.co_name == "__getattr__" and frame.f_globals.get("__name__") == "torch.nn.modules.module"
    return is_pytorchs and is_a(frame.f_locals.get("self"), "Layer")


def _lines(error: BaseException) -> Iterator[str]:
    yield "Traceback (most recent call last):"
    frames = list(traceback.walk_tb(error.__traceback__))
    if frames and _is_a_keras_layers_slip(frames[-1][0]):
        frames.pop()
    if len(frames) > _MOST_FRAMES:
        del frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
    for frame, line in frames:
        code = frame.f_code
        yield f'  File "{code.co_filename}", line {line}, in {code.co_name}'
        if source := linecache.getline(code.co_filename, line or 0).strip():
            yield f"    {source[:300]}"
    module = type(error).__module__
    prefix = "" if module in ("builtins", "__main__") else f"{module}."
    yield f"{prefix}{type(error).__name__}: {message_of(error)}"
