"""Propose changes to the names and formats of the files that Keras 3 saves and loads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpudoctor.causes.api.shared.paths import PathForm, form_of
from gpudoctor.causes.api.shared.uses import Proposal, Uses
from gpudoctor.probes.library import runs_keras3
from gpudoctor.probes.saved_models import endpoints
from gpudoctor.scene.data_files import path_in
from gpudoctor.source.changes import Change
from gpudoctor.source.cuts import without_step
from gpudoctor.source.site import Site, site_of

_OLD_ENDING = r"(?:(?:\.weights)?\.(?:h5|hdf5|hd5|hdf|h5py|ckpt|keras|tf|model)|/)"
_WEIGHTS = ".weights.h5"
_WRITERS = ("ModelCheckpoint", "save_weights", "save", "save_model")
_READERS = (
    *("load_weights", "load_model", "glob", "iglob", "exists", "isfile", "is_file", "getsize", "stat", "remove"),
    *("unlink", "copy", "copyfile", "move", "rename", "download", "FileLink"),
)


@dataclass(frozen=True)
class _Mention:
    """A call that names a file."""

    call: Site
    given: Site
    form: PathForm


def propose_for_saves(uses: Uses) -> Iterator[Proposal]:
    """A file gets the ending that Keras 3 wants, and so does all the code that goes on to read it."""
    writers = list(_writers(uses)) if runs_keras3() else []
    for writer in writers:
        if proposal := _propose_for_save(uses, writer, writers):
            yield proposal


def _writers(uses: Uses) -> Iterator[_Mention]:
    for call in (site for found in uses.calls(*_WRITERS) for site in uses.in_each_call(found)):
        given = call.argument("filepath", int(call.callee == "save_model"))
        is_ours = (
            uses.is_of(call.func.holder, "Model") if call.callee == "save" else not uses.code.definition(call.func)
        )
        is_ours = is_ours and (call.callee != "save_model" or uses.target(call) is not None)
        if given and is_ours:
            form = form_of(uses.code, given)
            yield _Mention(call, given, form.without_fields() if call.callee == "ModelCheckpoint" else form)


def _readers(uses: Uses) -> Iterator[_Mention]:
    """Also those in helpers that only a later cell will call."""
    in_helpers = [call for name in _READERS for call in uses.code.calls_anywhere(name) if _is_in_a_helper(uses, call)]
    for call in (
        site for found in dict.fromkeys(uses.calls(*_READERS) + in_helpers) for site in uses.in_each_call(found)
    ):
        given = call.argument("filepath", 0) or call.func.holder
        form = form_of(uses.code, given)
        if call.callee == "glob" and call.receiver and call.receiver.name != "glob" and call.receiver.attr != "gfile":
            form = form_of(uses.code, call.receiver) + PathForm("/") + form
        yield _Mention(call, given, form)


def _is_in_a_helper(uses: Uses, call: Site) -> bool:
    """In one that is still defined."""
    name = site_of(call.statement).defines
    return bool(name) and uses.code.binding(name) == site_of(call.statement)


def _ending_wanted(uses: Uses, call: Site) -> str:
    if call.callee == "save_weights" or uses.value(uses.argument(call, "save_weights_only", 4)):
        return _WEIGHTS
    return ".h5" if uses.value(call.argument("save_format")) == "h5" else ".keras"


def _propose_for_save(uses: Uses, writer: _Mention, writers: list[_Mention]) -> Proposal | None:
    call, old = writer.call, writer.form
    kind, ending = uses.value(call.argument("save_format")), _ending_wanted(uses, call)
    plain = call.remove_arguments("save_format") if kind else []
    taken: tuple[str, ...] = (_WEIGHTS,) if ending == _WEIGHTS else (".keras", ".h5", ".hdf5")
    if call.callee == "ModelCheckpoint" and ending != _WEIGHTS:  # the first releases of Keras 3 refuse `.h5` too
        taken = (".keras",) if uses.is_failing(call) and uses.error_says("must end in .keras") else (".keras", ".h5")
    is_unknown = old.tail is None and not old.is_fixed and not uses.is_failing(call)
    if old.text.endswith(taken) or is_unknown:
        return Proposal(call, "save_format=", "", plain) if plain and not is_unknown else None
    if call.callee == "save" and _wants_a_saved_model(uses, kind) and not old.exists:
        return Proposal(call, "save", "export", [call.rename_callee("export"), *plain], "writes a SavedModel")
    new = _renamed(old, ending)
    if new.exists:
        return None
    readers = [reader for reader in _readers(uses) if _reads(reader.form, old, new)]
    # What is loaded before the new file is written is the file that exists, so it keeps its name.
    staying = [reader for reader in readers if old.exists and _comes_before(uses, reader.call, call)]
    staying += [other for other in writers if _ending_wanted(uses, other.call) != ending]
    shared = {mention.form.tail for mention in staying}
    changes = [*plain, *_with_its_folder(uses, writer), *_for_tensorflow_checkpoints(uses, writer, ending)]
    for mention in [writer, *(reader for reader in readers if reader not in staying)]:
        changes += _with_ending(uses, mention, ending, is_shared=mention.form.tail in shared)
    return Proposal(call, str(old), str(new), changes, f"saves to `{new}`")


def _renamed(form: PathForm, ending: str) -> PathForm:
    return PathForm(re.sub(f"{_OLD_ENDING}?$", ending, form.text, count=1))


def _reads(read: PathForm, old: PathForm, new: PathForm) -> bool:
    if "*" in read.text:
        return read.fitting(old) and not read.fitting(new)
    has_a_name = bool(re.search(r"\w", read.text))
    same_ending = re.findall(f"{_OLD_ENDING}$", read.text.rstrip("/")) == re.findall(
        f"{_OLD_ENDING}$", old.text.rstrip("/")
    )
    return has_a_name and same_ending and (old.fitting(read) or read.fitting(old))


def _comes_before(uses: Uses, reader: Site, writer: Site) -> bool:
    """A checkpoint is written by the `fit` that follows it."""
    moments = uses.calls("fit", "fit_generator") if writer.callee == "ModelCheckpoint" else [writer]
    return all(_moment(reader) < _moment(moment) for moment in moments)


def _moment(site: Site) -> list[tuple[int, int]]:
    own = [(site.statement.order[0], site.node.lineno)]
    return _moment(site.caller) + own if site.caller else own


def _with_ending(uses: Uses, mention: _Mention, ending: str, is_shared: bool) -> list[Change]:
    """Where the name is written. One that serves other ends too, such as a folder's, is changed at its use."""
    tail, given = mention.form.tail, mention.given
    found = tail and re.search(rf"({_OLD_ENDING}?)['\"]+$", tail.text)
    if (
        tail
        and found
        and not is_shared
        and (found[1].strip("/") or tail in given.walk() or _names_one_file(uses, tail))
    ):
        return [tail.replace_within(*found.span(1), ending)]
    is_an_f_string = isinstance(given.node, ast.JoinedStr) and re.search(r"\}['\"]$", given.text)
    if is_an_f_string and not re.search(f"{_OLD_ENDING}$", mention.form.text):
        return [given.replace_within(len(given.text) - 1, len(given.text) - 1, ending)]
    old_ending = re.search(f"{_OLD_ENDING}$", mention.form.text)
    is_text = type(uses.value(given)) is str or (tail is not None and "Path" not in uses.code.origin(given).text)
    before, after = ("", "") if is_text and given.operand == given.text else ("str(", ")")
    after += f".removesuffix({old_ending[0]!r})" if old_ending else ""
    return given.wrap(before, f"{after} + {ending!r}")


def _names_one_file(uses: Uses, text: Site) -> bool:
    """Whether its variable is only ever given whole to calls that save or load."""
    name = text.target.name if text.target else text.setter[0] if text.setter else None
    statements = uses.code.history.mentioning(name) if name and name.isidentifier() else ()
    reads = [use for each in statements for use in site_of(each).walk(ast.Name) if use.name == name and use.is_loaded]
    takers = (*_WRITERS, "load_model", "load_weights", "print")
    return bool(reads) and all(use.parent and use.parent.callee in takers for use in reads)


def _for_tensorflow_checkpoints(uses: Uses, writer: _Mention, ending: str) -> Iterator[Change]:
    """Keras 2 wrote weights as a TensorFlow checkpoint, which had its own readers."""
    if ending != _WEIGHTS or writer.form.text.endswith((".h5", ".hdf5")):
        return
    spell = uses.code.spell
    for call in uses.calls("latest_checkpoint") if not uses.calls("Checkpoint") else ():
        if folder := call.argument("checkpoint_dir", 0):
            listed = f"max({spell('glob.glob')}({spell('os.path.join')}("
            yield from call.replace_around(folder, listed, f", '*{_WEIGHTS}')), key={spell('os.path.getmtime')})")
    for call in uses.calls("expect_partial", "assert_consumed", "assert_existing_objects_matched"):
        if call.receiver and call.receiver.callee == "load_weights":
            yield from without_step(call)


def _with_its_folder(uses: Uses, writer: _Mention) -> list[Change]:
    """TensorFlow's formats made the folders on their path. Of Keras 3's writers, only the callback does."""
    folder = PathForm(writer.form.text.rstrip("/").rpartition("/")[0])
    is_made = writer.call.callee == "ModelCheckpoint" or writer.form.text.endswith((".h5", ".hdf5"))
    if is_made or not re.search(r"\w", folder.text) or (folder.is_fixed and folder.exists):
        return []
    spell = uses.code.spell
    named = repr(folder.text) if folder.is_fixed else f"{spell('os.path.dirname')}({writer.given.text})"
    return [writer.call.precede(f"{spell('os.makedirs')}({named}, exist_ok=True)")]


def _wants_a_saved_model(uses: Uses, save_format: object) -> bool:
    read_as_one = uses.calls("from_saved_model") or any("saved_model.load" in call.text for call in uses.calls("load"))
    return bool(save_format == "tf" or read_as_one) and not uses.calls("load_model")


def propose_for_loads(uses: Uses) -> Iterator[Proposal]:
    """A SavedModel becomes the one layer of a model, which predicts as the old one did."""
    spell = uses.code.spell
    for call in uses.calls("load_model") if runs_keras3() else ():
        given = call.argument("filepath", 0)
        path = path_in(uses.code.value(given))
        found = sorted(
            endpoints(Path(path)) if path else [],
            key=lambda endpoint: (endpoint.name != "serve", endpoint.name != "serving_default"),
        )
        if given is None or not found or len(found[0].inputs) != 1:
            continue
        endpoint, (shape, dtype) = found[0], *found[0].inputs.values()
        layers = [
            f"{spell('keras.Input')}({shape[1:]}, dtype={dtype!r})",
            f"{spell('keras.layers.TFSMLayer')}({given.text}, call_endpoint={endpoint.name!r})",
        ]
        if endpoint.name != "serve" and len(endpoint.outputs) == 1:  # a signature gives a dict
            layers.append(f"{spell('keras.layers.Lambda')}(lambda outputs: outputs[{endpoint.outputs[0]!r}])")
        model = f"{spell('keras.Sequential')}([\n" + "".join(f"    {layer},\n" for layer in layers) + "])"
        limits = "the model predicts, but has no inner layers, loss or optimizer"
        yield Proposal(call, "load_model", "TFSMLayer", [call.replace(model)], limits)
