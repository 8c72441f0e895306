"""A traceback cut down to the user's own frames and the root message."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Iterator

from gpudoctor.core.wording import shorten
from gpudoctor.parse.clean import strip_colour
from gpudoctor.parse.exception import chain_of, message_of
from gpudoctor.parse.frames import Frame
from gpudoctor.parse.passages import Passage
from gpudoctor.source.history import History, location_of

_RED, _GREEN, _CYAN, _PLAIN = (f"\x1b[{code}m" for code in (31, 32, 36, 39))
_MOST_FRAMES = 12
_LONGEST_MESSAGE = 1500


def short_traceback(error: BaseException, root_message: str, history: History) -> tuple[list[str], str]:
    """The lines, coloured as IPython colours them, and the last error's message."""
    lines: list[str] = []
    chain = chain_of(error)
    message = ""
    for link in chain:
        own = Passage("error", strip_colour(message_of(link))).message
        message = shorten(root_message if len(chain) == 1 and own and root_message else own, _LONGEST_MESSAGE)
        if lines:
            lines.append("\nThat led to:\n")
        frames = list(_own_frames(link, history))
        if len(frames) > _MOST_FRAMES:
            frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2] = [f"    [{len(frames) - _MOST_FRAMES} more frames]"]
        lines += [*frames, f"{_RED}{type(link).__name__}{_PLAIN}: {message}"]
    return lines, message


def _own_frames(error: BaseException, history: History) -> Iterator[str]:
    for frame, line in traceback.walk_tb(error.__traceback__):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if not Frame(file).is_users:
            continue
        if place := history.locate(file, line, function):
            title, line, source = f"Cell In[{place[0].number}], line {place[1]}", place[1], location_of(*place).source
        else:
            title, source = f"File {file}:{line}", linecache.getline(file, line).strip()[:300]
        if source and not source.startswith("get_ipython().run_"):
            inside = "" if function.startswith("<") else f", in {_CYAN}{function}{_PLAIN}"
            yield f"{_GREEN}{title}{_PLAIN}{inside}\n{_GREEN}--> {line}{_PLAIN} {source}"
