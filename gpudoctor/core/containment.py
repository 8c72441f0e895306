"""Keep a fault in one rule or probe from costing the user the whole diagnosis."""

from __future__ import annotations

import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def contained() -> Iterator[None]:
    """Log an exception and carry on. With GPUDOCTOR_STRICT set, as in the tests, let it through."""
    try:
        yield
    except Exception:
        if os.environ.get("GPUDOCTOR_STRICT"):
            raise
        logging.getLogger("gpudoctor").debug("a rule or probe failed", exc_info=True)


def describe_fault(fault: Exception) -> str:
    """One line for the user, with enough to find the fault by."""
    where = traceback.extract_tb(fault.__traceback__)[-1]
    what = " ".join(f"{type(fault).__name__}: {fault}".split())[:200]
    return f"gpudoctor could not diagnose this error ({what}; {os.path.basename(where.filename)}:{where.lineno})."
