"""`%gpudoctor speed`."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from gpudoctor.core.objects import loaded_tensorflow
from gpudoctor.notebook.trials import bench_of
from gpudoctor.source.cell import Cell
from gpudoctor.source.history import History
from gpudoctor.speed.card import card_of
from gpudoctor.speed.case import Case, slow_cell
from gpudoctor.speed.search import Search
from gpudoctor.system.machine import tensorflow_devices

if TYPE_CHECKING:
    from gpudoctor.notebook.doctor import GPUDoctor


def explain_speed(doctor: GPUDoctor, arguments: list[str]) -> None:
    namespace, history = doctor.shell.user_ns, History(doctor.history.cells[:-1])
    slow = _chosen(history, namespace, arguments)
    keras = sys.modules.get("keras")
    if keras and (back_end := keras.backend.backend()) != "tensorflow":
        raise UsageError(f"%gpudoctor speed times only Keras on TensorFlow, and this kernel uses {back_end}.")
    case = Case(history, slow, namespace)
    has_a_gpu = any("GPU" in device for device in tensorflow_devices() or ())
    with _older_objects_spared(), bench_of(doctor) as bench:
        card = card_of(Search(case, bench, has_a_gpu), doctor.gpu_busy.get(slow.number))
    if card.fixes:
        doctor.rewrite_history(case.history.cells)
    doctor.present(card)


def _chosen(history: History, namespace: Mapping[str, object], arguments: list[str]) -> Cell:
    if len(arguments) > 1 or (arguments and not arguments[0].isdecimal()):
        raise UsageError("%gpudoctor speed takes only the number of a cell, as in `%gpudoctor speed 7`.")
    if loaded_tensorflow() is None:
        raise UsageError("There is nothing to time: no cell has used TensorFlow yet.")
    if not arguments:
        if slow := slow_cell(history, namespace):
            return slow
        raise UsageError("There is nothing to time: no cell has run a model or a pipeline since gpudoctor was loaded.")
    runs = (cell for cell in reversed(history.cells) if cell.number == int(arguments[0]) and cell.failed_line != 0)
    cell = next(runs, None)
    if cell is None or cell.written_file or not history.statements(cell):
        raise UsageError(f"Cell [{arguments[0]}] has not run any Python in this kernel.")
    return cell


@contextmanager
def _older_objects_spared() -> Iterator[None]:
    """Each run ends with a collection of garbage, which would walk all of TensorFlow's modules."""
    is_ours = not gc.get_freeze_count()
    if is_ours:
        gc.freeze()
    try:
        yield
    finally:
        if is_ours:
            gc.unfreeze()
