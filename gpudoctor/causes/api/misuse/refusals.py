"""Signs of api.misuse for calls that Keras and TensorFlow refuse."""

from __future__ import annotations

import re

from gpudoctor.causes.api.misuse.refusal_wordings import WORDINGS
from gpudoctor.causes.cause import LIKELY, POSSIBLE, Match, Sign

NOT_BUILT = "Unable to automatically build the model"  # it stands around the real error

# The usual forms of an argument check. Other libraries have them too.
_CHECKS = (
    "{Invalid|Unknown|Unrecognized|Unsupported|Unexpected} {value|argument|keyword|type for|mode|data_format|padding}",
    "{must|should} be {one of|either|a positive|positive|an int|a list|a tuple|a dict|a string|a callable|callable}",
    "{must|should} be {a float|a bool|an instance of|between|in the range|in range|greater than|a function}",
    "{Expected|Expecting} …to be {a list|a tuple|a dict|a string|a bool|an int|an instance|callable|one of}",
    "{at the same time|mutually exclusive|Only one of}",
    "{object is not callable|object is not iterable|object is not subscriptable}",
)
_ABOUT_DATA = re.compile(r"shape|dtype|rank|dimension|tensor|array|sample|file|director|config|checkpoint", re.I)


def raised_in_tensorflow(match: Match) -> bool:
    frames = match.report.frames
    return bool(frames) and frames[-1].in_tensorflow


def _checks_an_argument(match: Match) -> bool:
    """A check on the data or on a file has a cause of its own, even where none is known."""
    passage = match.passage
    return passage.error_type in ("ValueError", "TypeError") and not _ABOUT_DATA.search(passage.message)


def _is_tensorflows_check(match: Match) -> bool:
    return _checks_an_argument(match) and raised_in_tensorflow(match)


def _is_in_keras_style(match: Match) -> bool:
    return _checks_an_argument(match) and (raised_in_tensorflow(match) or not match.report.frames)


def _is_not_pytorchs(match: Match) -> bool:
    return match.report.from_tensorflow or "torch" not in match.report.text


REFUSALS = [
    Sign(
        NOT_BUILT,
        POSSIBLE,
        "Keras cannot build the model from the first batch",
        advice="Call the model on one batch yourself, as in `model(x[:1])`, to see the error behind this one.",
        gives_way=True,
    ),
    Sign(
        "{holder=Tensor|Operation|Dimension} object has no attribute {name}",
        POSSIBLE,
        "`{holder}` has no `{name}`",
        generic=True,
        gives_way=True,
    ),
    *(
        Sign(wording, LIKELY, says, _is_not_pytorchs, advice=advice)
        for (says, advice), wordings in WORDINGS.items()
        for wording in wordings
    ),
    *(
        Sign(
            check, POSSIBLE, "An argument is not of a kind that this call takes", _is_tensorflows_check, gives_way=True
        )
        for check in _CHECKS
    ),
    Sign(
        "Received: {argument}=",
        POSSIBLE,
        "`{argument}` has a value that Keras does not take",
        _is_in_keras_style,
        gives_way=True,
    ),
    Sign(
        "{ValueError|failed. Error}: None values not supported",
        POSSIBLE,
        "An op is given None in place of a tensor or a size",
        gives_way=True,
    ),
    Sign(
        "{holder=list|tuple|dict|str|int|float|function|numpy.ndarray|DataFrame} object has no attribute {name}",
        POSSIBLE,
        "TensorFlow is given a `{holder}` where it needs an object that has `{name}`",
        lambda match: raised_in_tensorflow(match) and match["name"] != "decode",
        gives_way=True,  # that one comes from h5py 3
    ),
    Sign("Tensor object {does not support item assignment|is not callable}", LIKELY, generic=True, gives_way=True),
    Sign(
        "Unable to create {dataset|link|group} (name already exists)",
        LIKELY,
        "Two weights have the same name",
        generic=True,
    ),
    Sign(
        "ValueError: Invalid dtype: {tuple|list|dict|NoneType|function|property}", LIKELY, generic=True, gives_way=True
    ),
]
