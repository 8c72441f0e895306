"""Time cells in real kernels."""

import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernels import IMPORTS, Kernel

__all__ = ["IMPORTS", "Kernel", "chosen", "noting_the_raise", "timed", "to_outputs", "usual_time"]


def chosen(*parts):
    """The functions that the command line names, or all, each with an empty folder to work in."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(IPYTHONDIR=folder, XDG_STATE_HOME=folder)
            yield by_name[name], folder


def noting_the_raise(call):
    """A cell that notes when the error leaves the call, so that TensorFlow's own time is not counted."""
    return f"import time\ntry:\n    {call}\nfinally:\n    raised = time.time()"


def number(kernel, name):
    return float(kernel.run(f"print({name})").stream())  # friendly restyles values, but not what is printed


def timed(kernel, code):
    started = time.perf_counter()
    kernel.execute(code)
    return time.perf_counter() - started


def usual_time(kernel, code, rounds):
    return median(timed(kernel, code) for _ in range(rounds))


def to_outputs(kernel, cell):
    """Seconds from the raise to the first card, or else the first traceback, and to the last output."""
    messages = kernel.execute(cell).messages
    raised = number(kernel, "raised")
    outputs = [
        message
        for message in messages
        if message["msg_type"] in ("error", "display_data", "update_display_data", "stream")
    ]
    delays = [(message["header"]["date"].timestamp() - raised, "✖" in str(message["content"])) for message in outputs]
    after = [delay for delay, _ in delays if delay > 0]
    return next((delay for delay, is_card in delays if is_card), after[-1]), after[-1]
