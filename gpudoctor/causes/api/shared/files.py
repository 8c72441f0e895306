"""Propose changes to the names and formats of the files that Keras 3 saves, and to the code that reads them."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpudoctor.causes.api.shared.paths import PathForm, form_of
from gpudoctor.causes.api.shared.uses import FITS, Proposal, Uses
from gpudoctor.probes.library import runs_keras3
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
    path: Site
    form: PathForm


def propose_for_saves(uses: Uses) -> Iterator[Proposal]:
    """A file gets the ending that Keras 3 wants, and so does all the code that goes on to read it."""
    writers = list(_writers(uses)) if runs_keras3() else []
    for writer in writers:
        if proposal := _propose_for_save(uses, writer, writers):
            yield proposal


def _writers(uses: Uses) -> Iterator[_Mention]:
    for call in _in_each_call(uses, uses.calls(*_WRITERS)):
        path = call.argument("filepath", 1 if call.callee == "save_model" else 0)
        if path and _is_keras_writer(uses, call):
            form = form_of(uses.code, path)
            yield _Mention(call, path, form.without_fields() if call.callee == "ModelCheckpoint" else form)


def _is_keras_writer(uses: Uses, call: Site) -> bool:
    if call.callee == "save":
        return uses.is_of(call.func.holder, "Model")
    if uses.code.definition(call.func):
        return False
    return call.callee != "save_model" or uses.target(call) is not None


def _readers(uses: Uses) -> Iterator[_Mention]:
    """The calls that read, look for or move a file, also in helpers that only a later cell will call."""
    in_helpers = [call for name in _READERS for call in uses.code.calls_anywhere(name) if _is_in_a_helper(uses, call)]
    for call in _in_each_call(uses, dict.fromkeys(uses.calls(*_READERS) + in_helpers)):
        path = call.argument("filepath", 0) or call.func.holder
        form = form_of(uses.code, path)
        if call.callee == "glob" and call.receiver and call.receiver.name != "glob" and call.receiver.attr != "gfile":
            form = form_of(uses.code, call.receiver) + PathForm("/") + form
        yield _Mention(call, path, form)


def _in_each_call(uses: Uses, calls: Iterable[Site]) -> list[Site]:
    return [site for call in calls for site in uses.in_each_call(call)]


def _is_in_a_helper(uses: Uses, call: Site) -> bool:
    """Whether it stands in a helper that is still defined."""
    name = site_of(call.statement).defines
    return bool(name) and uses.code.binding(name) == site_of(call.statement)


def _ending_wanted(uses: Uses, call: Site) -> str:
    if call.callee == "save_weights" or uses.value(uses.argument(call, "save_weights_only", 4)):
        return _WEIGHTS
    return ".h5" if uses.value(call.argument("save_format")) == "h5" else ".keras"


def _endings_taken(uses: Uses, call: Site, wanted: str) -> tuple[str, ...]:
    if wanted == _WEIGHTS:
        return (_WEIGHTS,)
    if call.callee != "ModelCheckpoint":
        return (".keras", ".h5", ".hdf5")
    refuses_h5 = uses.is_failing(call) and uses.error_says("must end in .keras")  # the first releases of Keras 3
    return (".keras",) if refuses_h5 else (".keras", ".h5")


def _propose_for_save(uses: Uses, writer: _Mention, writers: list[_Mention]) -> Proposal | None:
    call, old = writer.call, writer.form
    is_unknown = old.tail is None and not old.is_fixed and not uses.is_failing(call)
    if is_unknown:
        return None
    save_format, ending = uses.value(call.argument("save_format")), _ending_wanted(uses, call)
    without_format = call.remove_arguments("save_format") if save_format else []
    if old.text.endswith(_endings_taken(uses, call, ending)):
        return Proposal(call, "save_format=", "", without_format) if without_format else None
    if call.callee == "save" and _wants_a_saved_model(uses, save_format) and not old.exists:
        return Proposal(call, "save", "export", [call.rename_callee("export"), *without_format], "writes a SavedModel")
    if _renamed(old, ending).exists and not (old.is_fixed and uses.is_failing(call)):
        return None
    free = next(own for own in _numbered(ending) if not _renamed(old, own).exists)
    new = _renamed(old, free)
    changes = [
        *without_format,
        *_with_its_folder(uses, writer),
        *_for_tensorflow_checkpoints(uses, writer, ending),
        *_renamed_everywhere(uses, writer, writers, free),
    ]
    taken = f", as `{_renamed(old, ending)}` exists" if free != ending else ""
    return Proposal(call, str(old), str(new), changes, f"saves to `{new}`{taken}")


def _numbered(ending: str) -> Iterator[str]:
    yield ending
    yield from (f"-{number}{ending}" for number in itertools.count(2))


def _renamed_everywhere(uses: Uses, writer: _Mention, writers: list[_Mention], ending: str) -> Iterator[Change]:
    """Give the file its new ending where it is written, and wherever it is read after that."""
    old, new = writer.form, _renamed(writer.form, ending)
    readers = [reader for reader in _readers(uses) if _reads(reader.form, old, new)]
    # What is loaded before the new file is written is the file that exists, so it keeps its name.
    staying = [reader for reader in readers if old.exists and _comes_before(uses, reader.call, writer.call)]
    staying += [other for other in writers if _ending_wanted(uses, other.call) != _ending_wanted(uses, writer.call)]
    shared = {mention.form.tail for mention in staying}
    for mention in [writer, *(reader for reader in readers if reader not in staying)]:
        yield from _with_ending(uses, mention, ending, is_shared=mention.form.tail in shared)


def _renamed(form: PathForm, ending: str) -> PathForm:
    return PathForm(re.sub(f"{_OLD_ENDING}?$", ending, form.text, count=1))


def _old_ending(path: str) -> str:
    ending = re.search(f"{_OLD_ENDING}$", path)
    return ending[0] if ending else ""


def _reads(read: PathForm, old: PathForm, new: PathForm) -> bool:
    """Whether a reader names the old file, and would miss the new one."""
    if "*" in read.text:
        return read.covers(old) and not read.covers(new)
    has_a_name = bool(re.search(r"\w", read.text))
    has_its_ending = _old_ending(read.text.rstrip("/")) == _old_ending(old.text.rstrip("/"))
    return has_a_name and has_its_ending and (old.covers(read) or read.covers(old))


def _comes_before(uses: Uses, reader: Site, writer: Site) -> bool:
    """A checkpoint is written by the `fit` that follows it."""
    moments = uses.calls(*FITS) if writer.callee == "ModelCheckpoint" else [writer]
    return all(_moment(reader) < _moment(moment) for moment in moments)


def _moment(site: Site) -> list[tuple[int, int]]:
    own = [(site.statement.order[0], site.node.lineno)]
    return _moment(site.caller) + own if site.caller else own


def _with_ending(uses: Uses, mention: _Mention, ending: str, is_shared: bool) -> list[Change]:
    """Change the name where it is written. One that serves other ends too, such as a folder's, changes at its use."""
    tail, path = mention.form.tail, mention.path
    if tail and not is_shared and (written := re.search(rf"({_OLD_ENDING}?)['\"]+$", tail.text)):
        has_an_ending = written[1].strip("/")
        if has_an_ending or tail in path.walk() or _names_one_file(uses, tail):
            return [tail.replace_within(*written.span(1), ending)]
    return _with_ending_at_the_use(uses, mention, ending)


def _with_ending_at_the_use(uses: Uses, mention: _Mention, ending: str) -> list[Change]:
    path, old_ending = mention.path, _old_ending(mention.form.text)
    ends_with_a_field = isinstance(path.node, ast.JoinedStr) and re.search(r"\}['\"]$", path.text)
    if ends_with_a_field and not old_ending:
        closing_quote = len(path.text) - 1
        return [path.replace_within(closing_quote, closing_quote, ending)]
    is_built_from_text = mention.form.tail is not None and "Path" not in uses.code.origin(path).text
    is_text = type(uses.value(path)) is str or is_built_from_text
    before, after = ("", "") if is_text and path.operand == path.text else ("str(", ")")
    if old_ending:
        after += f".removesuffix({old_ending!r})"
    return path.wrap(before, f"{after} + {ending!r}")


def _names_one_file(uses: Uses, text: Site) -> bool:
    """Whether its variable is only ever given whole to calls that save or load."""
    setting = text.setter[0] if text.setter else None
    name = text.target.name if text.target else setting
    if not name or not name.isidentifier():
        return False
    mentions = (use for statement in uses.code.history.mentioning(name) for use in site_of(statement).walk(ast.Name))
    reads = [use for use in mentions if use.name == name and use.is_loaded]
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
    named = repr(folder.text) if folder.is_fixed else f"{spell('os.path.dirname')}({writer.path.text})"
    return [writer.call.precede(f"{spell('os.makedirs')}({named}, exist_ok=True)")]


def _wants_a_saved_model(uses: Uses, save_format: object) -> bool:
    read_as_one = uses.calls("from_saved_model") or any("saved_model.load" in call.text for call in uses.calls("load"))
    return bool(save_format == "tf" or read_as_one) and not uses.calls("load_model")
