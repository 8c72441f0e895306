"""An error without anything of the user's. Each field is picked from a fixed list, or is a size or a line number."""

from __future__ import annotations

import builtins
import re

from gpudoctor.core.diagnosis import Outline
from gpudoctor.parse.nodes import op_types
from gpudoctor.parse.report import Report

_STATUSES = (
    "Aborted AlreadyExists Cancelled DataLoss DeadlineExceeded FailedPrecondition Internal InvalidArgument NotFound "
    "OutOfRange PermissionDenied ResourceExhausted Unauthenticated Unavailable Unimplemented Unknown "
    "OperatorNotAllowedInGraph InaccessibleTensor Staging XlaRuntime JaxRuntime OutOfMemory Accelerator"
)
_ERROR_TYPES = frozenset(
    [*(f"{status}Error" for status in _STATUSES.split()), *(name for name in vars(builtins) if name.endswith("Error"))]
)
_DEVICE = re.compile(r"(?:XLA_)?[CGT]PU:\d{1,2}")
_LIBRARY_FILE = re.compile(r"-packages/((?:(?:tf_)?keras/src|tensorflow/python)/[a-z0-9_/]+\.py)$")
_MOST_PLACES = 3


def outline_of(report: Report, error_type: str | None, wording: str = "") -> Outline:
    """The report's outline. `wording` is that of the sign that was seen; see `Phrase.outline`."""
    files = ((_LIBRARY_FILE.search(frame.posix_file), frame.line) for frame in report.frames)
    places = [f"{file[1]}:{line}" for file, line in files if file and "traceback_utils" not in file[1]]
    return Outline(
        error_type if error_type in _ERROR_TYPES else None,
        wording,
        report.op if report.op in op_types() else None,
        report.device if _DEVICE.fullmatch(report.device or "") else None,
        tuple(places[-_MOST_PLACES:]),
    )
