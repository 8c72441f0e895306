"""A weights file that is damaged, holds no model, or meets a model that has no weights yet."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import size
from gpudoctor.edits.keras_ops import spell_op
from gpudoctor.probes.layers import children
from gpudoctor.probes.saved_weights import SavedWeights, pair_up, read_weights, shapes_of
from gpudoctor.probes.shapes import shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scan.formats import format_of, is_not
from gpudoctor.scan.paths import first_bytes
from gpudoctor.scene.passed_data import passed_later
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SUFFIXES = (".h5", ".hdf5", ".keras")
_MOST_NEIGHBOURS = 20


def damaged(scene: Scene, call: Site, path: str) -> Finding | None:
    head, name = first_bytes(path), os.path.basename(path)
    if not path.endswith(_SUFFIXES):
        return None
    if cut := scene.report.find("truncated file: eof = {size:int},…stored_eof = {whole:int}"):
        fault = f"is cut short: it has {cut['size']} of its {cut['whole']} bytes"
    elif format_of(head) in ("HDF5", "ZIP"):
        fault = f"is cut short or damaged, at {size(os.path.getsize(path))}"
    else:
        fault = is_not("saved weights", head)
    model = scene.code.value(call.receiver) if call.callee == "load_weights" else None
    advice = "Nothing can be recovered from it: copy or download it again, and wait for a save to finish."
    return Finding(
        f"`{name}` {fault}",
        [advice],
        [other_files(scene, call, path, model) or _list_folder(scene.code, path)],
        call.location,
        probed=True,
    )


def other_files(scene: Scene, call: Site, path: str, model: Any) -> Fix | None:
    """Load the newest sound file beside this one that suits the model."""
    filepath = call.argument("filepath", 0)
    if filepath is None:
        return None
    for other in _neighbours(path):
        saved = None if scene.budget.spent else read_weights(other)
        if saved and (suits(model, saved) if model is not None else saved.has_model):
            title = f"Load `{os.path.basename(other)}` instead"
            consequences = [f"loads other weights than those of `{os.path.basename(path)}`"]
            return scene.code.fix(title, filepath.replace(repr(other)), consequences=consequences)
    return None


def _neighbours(path: str) -> list[str]:
    """The files of the same kind in its folder, the newest first."""
    folder = os.path.dirname(path)
    suffix = next((suffix for suffix in (".weights.h5", *_SUFFIXES) if path.endswith(suffix)), None)
    beside = {os.path.join(folder, name) for name in os.listdir(folder or ".") if suffix and name.endswith(suffix)}
    return sorted(filter(os.path.isfile, beside - {path}), key=os.path.getmtime, reverse=True)[:_MOST_NEIGHBOURS]


def load_whole(code: Code, call: Site) -> Fix | None:
    filepath, load = call.argument("filepath", 0), code.spell("keras.models.load_model")
    if not (filepath and call.receiver and call.receiver.name and call.is_a_statement):
        return None
    consequences = [f"replaces `{call.receiver.text}` with the model as it was saved"]
    options = "" if ".fit(" in call.statement.cell.raw or ".evaluate(" in call.statement.cell.raw else ", compile=False"
    change = call.replace(f"{call.receiver.text} = {load}({filepath.text}{options})")
    return code.fix("Load the whole saved model", change, consequences=consequences)


def list_weights(code: Code, path: str) -> Fix:
    cell = (
        f"import h5py\n\nwith h5py.File({path!r}, 'r') as file:\n"
        "    file.visititems(lambda name, item: print(name, item.shape) if hasattr(item, 'shape') else None)"
    )
    return code.investigate("List the saved weights", cell)


def unbuilt(scene: Scene, call: Site, path: str, saved: SavedWeights) -> Finding:
    code, name = scene.code, call.receiver.text if call.receiver else "model"
    sample = _sample_for(code, code.value(call.receiver), saved)
    change = call.precede(f"{name}({sample})  # makes the weights") if sample else None
    headline = f"`{name}` has no weights yet for `{os.path.basename(path)}` to load into: its first call makes them"
    fix = code.fix("Call the model once, then load", change, grade="exact")
    return Finding(headline, fixes=[fix], set_in=call.location, probed=True)


def sample_ahead(code: Code) -> str | None:
    """The code of a batch of one, from the data that the failed cell goes on to pass."""
    for passed in passed_later(code):
        if passed.role == "inputs" and passed.site and shape_of(passed.value) and not is_a(passed.value, "DataFrame"):
            return f"{passed.site.operand}[:1]"
    return None


def _sample_for(code: Code, model: Any, saved: SavedWeights) -> str | None:
    """The code of a batch of one: from the data that comes next, from that of training, or by the saved kernel."""
    if sample := sample_ahead(code):
        return sample
    if (trained_on := _trained_on(code, model)) is not None:
        return f'{code.spell("numpy.zeros")}({(1, *trained_on.shape[1:])}, "{trained_on.dtype.name}")'
    first = next(iter(children(model)), None)
    kernels = (pair.saved[0] for pair in pair_up(model, saved) if pair.layer is first and pair.saved)
    kernel = next(kernels, next(iter(saved.groups.values()), [()])[0])
    return f"{spell_op(code, 'zeros')}((1, {kernel[0]}))" if is_a(first, "Dense") and len(kernel) == 2 else None


def _trained_on(code: Code, model: Any) -> Any:
    """The array on which the notebook has trained a model of the same class."""
    for fit in reversed(code.calls_anywhere("fit")):
        binding = code.history.binding(fit.func.holder.text, fit.statement)
        inputs = code.value(fit.argument("x", 0))
        if (
            binding
            and site_of(binding).calls(type(model).__name__)
            and is_a(inputs, "ndarray")
            and inputs.dtype.kind in "iuf"
        ):
            return inputs
    return None


def suits(model: Any, saved: SavedWeights) -> bool:
    return bool(shapes_of(model)) and not any(pair.differs for pair in pair_up(model, saved))


def _list_folder(code: Code, path: str) -> Fix:
    folder = os.path.dirname(path) or "."
    cell = f"for entry in os.scandir({folder!r}):\n    print(entry.name, entry.stat().st_size, 'bytes')"
    return code.investigate("List the files beside it, with their sizes", cell)
