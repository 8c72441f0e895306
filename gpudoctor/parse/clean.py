"""Turn text as people paste or save it back into the text that the program printed."""

from __future__ import annotations

import html
import re
from collections import Counter
from itertools import chain, pairwise

# The escape character itself is often lost, or spelled out, when coloured text is copied.
_COLOUR = re.compile(
    r"(?:\x1b|\\x1b|\\u001b|\\033|[␛←�]|\^\[)\[[\d;?]{0,40}[A-Za-z]|\[(?:\d{1,3};){0,12}\d{1,3}m(?!\])|\x1b\][^\x07\n]{0,500}\x07"
)
_TYPOGRAPHY = str.maketrans(
    {"\r": "\n", "\xa0": " ", "\u202f": " ", "\u3000": " ", "‘": "'", "’": "'", "“": '"', "”": '"', "İ": "I"}
    | dict.fromkeys("\x00\x08\x1b\ufeff\u200b")
)
_ENTITY = re.compile(r"&(?:lt|gt|quot|amp|nbsp|#39|#x27);")
_COLAB_LINK = re.compile(r"\[([^\[\]\n]{1,400})\]\(https://localhost:\d+/#\)")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w-]{0,20}[ \t]*$|```", re.M)
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_STAMP = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_LINE_PREFIX = re.compile(
    rf"""^(?:
        >[ ]?                                                            # quoting
      | (?!{_STAMP}:[ ][IWEF][ ]){_STAMP}(?::|[ ][|-])?(?:[ \t]|$)       # a time stamp, but not TensorFlow's own
      | \[{_STAMP}\]:?(?:[ \t]|$)
      | [A-Z][a-z]{{2}}[ ][ \d]\d[ ]{_CLOCK}[ ]\S{{1,80}}[ ]\S{{1,80}}:(?:[ ]|$)  # syslog
      | \d{{1,7}}\.\ds[ \t]{{1,8}}\d{{1,7}}(?:[ \t]|$)                    # Kaggle's log view
      | (?:DEBUG|INFO|WARNING|ERROR|CRITICAL)[ ][|-][ ]
      | \(\w{{0,60}}[ ]?pid=\d{{1,8}}[^)\n]{{0,40}}\)[ ]                  # Ray
      | \[(?:rank|worker|chief)[-: ]?\d{{1,4}}\]:?[ ]
      | \[\d{{1,3}},\d{{1,4}}\]<std(?:err|out)>:                          # mpirun
      | [\w.-]{{1,60}}[-_]\d{{1,3}}[ ]{{1,30}}\|(?:[ ]|$)                 # docker compose
    ){{1,6}}""".replace(r"[T ]", r"[T\ ]"),
    re.M | re.X,
)
# What starts a line in the original, for text whose line breaks were lost.
_LINE_START = re.compile(
    r"""[ ](?=
        File[ ](?:"[^"]{1,400}",[ ]line[ ]\d | [~/\w][^ ]{1,400}:\d+,?[ ]in[ ])
      | Cell[ ]In[ ]?\[\d | (?<!File[ ])(?:<ipython-input-[\w-]{1,40}>|[~/][^ "]{1,400}\.py)[ ]in[ ][\w<]
      | (?<!\w[ ][ ])Traceback[ ]\(most | During[ ]handling[ ]of | The[ ]above[ ]exception | Node:[ ]'
      | \d+[ ]root[ ]error | \(\d+\)[ ][A-Z] | -+>[ ]+\d+[ ]
      | (?<!raise[ ])(?<!except[ ])[\w.]{0,80}(?:Error|Exception)(?:[ ]\(see[ ]above[ ]for[ ]traceback\))?:[ ]
      | \d{4}-\d\d-\d\d[ ][\d:.]{8,18}:[ ][IWEF][ ] | [IWEF]\d{4}[ ]\d\d:\d\d:
    )""",
    re.X,
)
_ESCAPED_BREAKS = re.compile(r"\\n(?:\\t| )+(?:\[\[|File \\?\"|\(0\) )|(?:error:|call last\):|user code:)\\n")
_SEVERAL_LINES_IN_ONE = re.compile(
    r'\S +(?:File "[^"]{1,400}", line \d|-+> +\d+ |\d{4}-\d\d-\d\d [\d:.]{8,18}: [IWEF] |[IWEF]\d{4} \d\d:\d\d:)'
    r"|root error\(s\) found\. +\(0\)|most recent call last\):? +\S"
)
_USUAL_WIDTHS = (80, 100, 120)
_NEW_LINE = re.compile(
    r'\s*(?:$|File "|Traceback \(|[\w.]{0,80}(?:Error|Exception): |\d{4}-\d\d-\d\d \d|[IWEF]\d{4} \d\d:)|    '
)


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def clean_lines(text: str) -> list[str]:
    text = strip_colour(text).replace("\r\n", "\n").translate(_TYPOGRAPHY)
    if _ENTITY.search(text):
        text = html.unescape(text)
    text = _unwrapped(text)
    text = _FENCE.sub("", _LINE_PREFIX.sub("", _COLAB_LINK.sub(r"\1", text)))
    return [part for line in text.split("\n") for part in _restore_breaks(line.rstrip())]


def _unwrapped(text: str) -> str:
    """Join the lines that a terminal has broken at its width, also inside words.

    Then many lines are exactly that long, and few nearly.
    """
    lines = text.split("\n")
    lengths = Counter(len(line) for line in lines if line.strip("-=_ "))
    width = max(lengths, default=0)
    nearly = sum(lengths[width - short] for short in range(2, 6))
    least_full_lines = nearly + (1 if width in _USUAL_WIDTHS else 3)
    if not 60 < width < 300 or lengths[width] < least_full_lines:
        return text
    breaks = (
        "" if len(line) == width and not _NEW_LINE.match(following) else "\n" for line, following in pairwise(lines)
    )
    return "".join(chain.from_iterable(zip(lines, [*breaks, ""], strict=True)))


def _restore_breaks(line: str) -> list[str]:
    if _ESCAPED_BREAKS.search(line):  # the repr of a message, or a JSON string
        return line.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"').split("\n")
    if len(line) > 60 and _SEVERAL_LINES_IN_ONE.search(line):
        return [part.strip() for part in _LINE_START.split(line)]
    return [line]
