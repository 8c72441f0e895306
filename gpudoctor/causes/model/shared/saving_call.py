"""Give the call that rebuilds a model the arguments of the call that built the saved one."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.wording import shorten
from gpudoctor.edits.callers import replace_for_caller
from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.scene.invocations import arguments_text, default_of, every_call, invocations, is_local, outermost
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site
from gpudoctor.source.statement import Statement

# These suit a model to its use, and leave its weights and what they compute as they are.
_FOR_THE_USE = re.compile(
    r"batch_?size|trainable|training$|drop|augment|stateful|freeze|compile|optimi[sz]er|learning_rate"
    r"|^(bs|lr|name|seed|weights|pretrained)$",
    re.IGNORECASE,
)
_PURE = ("len", "int", "tuple", "list", "dict")
_LOOPS = ast.For | ast.While | ast.ListComp | ast.DictComp | ast.GeneratorExp


@dataclass(frozen=True)
class _Save:
    """A call that writes a model's weights, with the call to the user's builder that made that model."""

    call: Site
    filepath: Site
    built_by: Site


@dataclass(frozen=True)
class Rebuilt:
    """A call to a builder, and the arguments in which it differs from the call that built the saved model."""

    call: Site
    builder: Site
    saved_by: Site
    wanted: dict[str, str]  # by parameter, as code that gives the saved value at `call`

    @property
    def evidence(self) -> str:
        saved, now = (shorten(" ".join(call.text.split()), 120) for call in (self.saved_by, self.call))
        return f"The saved model came from `{saved}` ({self.saved_by.location}), and this one from `{now}`."

    @property
    def given(self) -> dict[str, Site]:
        """The arguments that the call passes with other values. It leaves the rest at their defaults."""
        return {name: site for name, site in _passed(self.call, self.builder).items() if name in self.wanted}

    def fix(self, code: Code, trains_next: bool) -> Fix | None:
        given = self.given
        changes: list[Change | None] = []
        for name, site in given.items():
            changes += replace_for_caller(code, site, self.wanted[name], name)
        if added := ", ".join(f"{name}={text}" for name, text in self.wanted.items() if name not in given):
            first, _, rest = added.partition("=")  # in one change, as several would lack commas in an empty call
            changes.append(self.call.set_argument(first, rest))
        # Beside the mistake, another input size or a new head may be meant.
        may_be_meant = len(self.wanted) > 1 and any(trains_next or self._sets_the_input(name) for name in given)
        title = "Build the model as the saved one was built and load again"
        return code.fix(title, changes, grade="guess" if may_be_meant else "likely")

    def _sets_the_input(self, parameter: str) -> bool:
        shapes = [call.argument("input_shape") for call in self.builder.calls()]
        declared = [*self.builder.calls("Input", "InputLayer"), *filter(None, shapes)]
        return any(part.name == parameter for site in declared for part in site.walk())


def rebuilt_otherwise(code: Code, load: Site, path: str) -> Rebuilt | None:
    """None unless the notebook shows which call built the model in the file, and with what."""
    call = _built_by(code, load.receiver)
    builder = call and _builder_of(code, call)
    if not call or not builder or _spreads(call):
        return None
    uses = invocations(code, call)
    saves = _possible_saves(code, path, builder, serves_several=len(uses) > 1 or any(map(_is_repeated, uses)))
    saved, *others = [_Arguments(code, save, call).of(builder) for save in saves] or [None]
    if saved is None or any(other != saved for other in others):
        return None
    call = next((use for use in uses if outermost(use).statement == code.unfinished[0]), call)
    wanted = _differences(code, saved, call, builder)
    return Rebuilt(call, builder, saves[0].built_by, wanted) if wanted else None


def saved_models(code: Code, path: str) -> list[Site]:
    """The models whose weights may be in the file, as they stand in the calls that wrote it, the last first."""
    writes = sorted(_writes(code), key=lambda write: _place_of(write[0]), reverse=True)
    writes = [(call, filepath) for call, filepath in writes if _may_name(code, filepath, path)]
    if writes and _always_writes(*writes[0]):
        writes = writes[:1]
    return [call.func.holder for call, _ in writes]


def builder_call_again(code: Code, model: Site, use: Site) -> str:
    """The call to the user's builder that made a model, as code for a later place. Empty if a value is gone."""
    call = _built_by(code, model)
    return _Arguments(code, _Save(call, call, call), use).whole_call() if call and not _spreads(call) else ""


def _place_of(call: Site) -> tuple[Statement, int]:
    return outermost(call).statement, outermost(call).node.lineno


def _possible_saves(code: Code, path: str, builder: Site, serves_several: bool) -> list[_Save]:
    """The last to name the file, then those that must agree with it. Empty if another builder's model may be in it."""
    saves = sorted(_saves(code), key=lambda save: _place_of(save.call))
    own = [save for save in saves if _is_same_code(builder, _builder_of(code, save.built_by))]
    writers = [save for save in reversed(saves) if _may_name(code, save.filepath, path)]
    if writers and _always_writes(writers[0].call, writers[0].filepath):
        writers = writers[:1]
    if not writers or any(save not in own for save in writers):
        return []
    return [*writers, *own] if serves_several else writers


def _differences(code: Code, saved: dict[str, str], call: Site, builder: Site) -> dict[str, str]:
    passed, wanted = _passed(call, builder), {}
    for name in dict.fromkeys([*saved, *passed]):
        default = default_of(builder, name)
        own, text = passed.get(name, default), saved.get(name, default.text if default else "")
        if text and not _FOR_THE_USE.search(name) and not (own and _gives_the_same(code, own, text)):
            wanted[name] = text
    return wanted


def _gives_the_same(code: Code, own: Site, text: str) -> bool:
    other = Site(ast.parse(text, mode="eval").body, code.unfinished[0])
    values = [code.value(site, ...) for site in (own, other)]
    are_plain = all(type(value) in (int, float, bool, str, tuple, list) for value in values)
    return repr(values[0]) == repr(values[1]) if are_plain else own.text == text


def _passed(call: Site, builder: Site) -> dict[str, Site]:
    named = {name: site for name, site in call.keywords.items() if name}
    return dict(zip(builder.parameters, call.positional, strict=False)) | named


def _spreads(call: Site) -> bool:
    return None in call.keywords or any(isinstance(site.node, ast.Starred) for site in call.positional)


def _built_by(code: Code, model: Site | None) -> Site | None:
    origin = model and code.origin(model)
    return replace(origin, used_at=None) if origin and _builder_of(code, origin) else None


def _builder_of(code: Code, call: Site) -> Site | None:
    """The user's function, or the `__init__` of their class."""
    definition = code.definition(call.func) if call.callee else None
    return definition.method("__init__") if definition and isinstance(definition.node, ast.ClassDef) else definition


def _is_same_code(builder: Site, other: Site | None) -> bool:
    return other is not None and builder.statement.text == other.statement.text


def _saves(code: Code) -> Iterator[_Save]:
    for call, filepath in _writes(code):
        if built_by := _built_by(code, call.receiver):
            yield _Save(call, filepath, built_by)


def _writes(code: Code) -> Iterator[tuple[Site, Site]]:
    """Each call that has written a model's weights, with the path that it was given."""
    written = [site for callee in ("save_weights", "save", "fit") for site in every_call(code, callee)]
    for call in (use for site in written for use in invocations(code, site)):
        callbacks = call.argument("callbacks")
        checkpoints = code.upstream(callbacks, "ModelCheckpoint") if callbacks else []
        for writer in checkpoints if call.callee == "fit" else [call]:
            if outermost(call).statement.status == "done" and (filepath := writer.argument("filepath", 0)):
                yield call, filepath


def _may_name(code: Code, filepath: Site, path: str) -> bool:
    """A field in a name, such as the fold or the epoch, stands for any text."""
    origin = code.origin(filepath)
    if isinstance(origin.node, ast.JoinedStr):
        name = "".join(str(part.value) if isinstance(part, ast.Constant) else "{}" for part in origin.node.values)
    else:
        name = path_in(code.value(origin)) or ""
    pattern = ".*".join(map(re.escape, re.split(r"\{[^{}]*\}", os.path.normpath(name))))
    return any(re.fullmatch(pattern, spelt) for spelt in (os.path.normpath(path), os.path.abspath(path)))


def _is_repeated(site: Site) -> bool:
    in_a_loop = any(isinstance(around.node, _LOOPS) for around in site.ancestors())
    return in_a_loop or (site.caller is not None and _is_repeated(site.caller))


def _always_writes(call: Site, filepath: Site) -> bool:
    """Whether it is sure to replace what an earlier call has left in the file."""
    is_fixed = isinstance(filepath.node, ast.Constant)
    return is_fixed and call.callee != "fit" and _condition_around(call) is None


def _condition_around(site: Site) -> Site | None:
    return next((around for around in site.ancestors() if isinstance(around.node, ast.If)), None)


class _Arguments:
    """Writes the saving call's arguments so that they give the same values at the rebuilding call."""

    def __init__(self, code: Code, save: _Save, rebuilding: Site) -> None:
        self._code, self._save, self._rebuilding = code, save, rebuilding

    def of(self, builder: Site) -> dict[str, str] | None:
        call = self._save.built_by
        if any(isinstance(site.node, ast.Starred) for site in call.positional):
            return None
        passed = {name: site for name, site in _passed(call, builder).items() if not _FOR_THE_USE.search(name)}
        texts = {name: self._text(site) for name, site in passed.items()}
        spread = self._entries(call.keywords[None]) if None in call.keywords else {}
        return texts | spread if spread is not None and all(texts.values()) else None

    def whole_call(self) -> str:
        """Empty if the builder or a setting that it reads has changed since, or an argument's value is gone."""
        call = self._save.built_by
        texts = {site: self._text(site) for site in call.arguments}
        if not call.func.name or not self._is_unchanged(call.func) or not all(texts.values()):
            return ""
        builder = self._code.definition(call.func) or call
        settings = (name for name in builder.walk(ast.Name) if not is_local(name.text, name))
        if any(self._code.history.writers(name.text) and not self._is_unchanged(name) for name in settings):
            return ""
        return f"{call.func.text}({arguments_text(call, texts)})"

    def _entries(self, spread: Site) -> dict[str, str] | None:
        text = self._text(spread)
        node = ast.parse(text or "None", mode="eval").body
        if isinstance(node, ast.Call) and not node.args:
            return {str(keyword.arg): ast.unparse(keyword.value) for keyword in node.keywords}
        options = self._code.value(Site(node, self._code.unfinished[0]))
        if type(options) is not dict:
            return None
        return {key: repr(held) if isinstance(node, ast.Dict) else f"{text}[{key!r}]" for key, held in options.items()}

    def _text(self, site: Site) -> str:
        """Empty if the value is gone."""
        if kept := self._kept_as(site):
            return kept
        if any(call.func.name not in _PURE for call in site.calls()):
            return ""
        moved = [name for name in site.walk(ast.Name) if name.name not in _PURE and not self._is_unchanged(name)]
        if not moved:
            return site.text
        if earlier := self._set_once(site):
            return self._text(earlier)
        texts = {name.text: self._text(name) for name in moved if name != site}
        return _substituted(site, texts) if texts and all(texts.values()) else ""

    def _is_unchanged(self, name: Site) -> bool:
        if is_local(name.text, name) or is_local(name.text, self._rebuilding):
            return False
        built_in = outermost(self._save.built_by).statement
        is_bound = self._code.value(name, ...) is not ...
        return is_bound and all(writer < built_in for writer in self._code.history.writers(name.text))

    def _set_once(self, site: Site) -> Site | None:
        """The expression that gave a variable or setting its value, if no other may have."""
        earlier = self._code.step(site)
        if earlier is None or isinstance(earlier.node, ast.stmt) or _condition_around(earlier):
            return None
        return earlier if not site.name or len(self._code.sources(site, site.name)) == 1 else None

    def _kept_as(self, site: Site) -> str:
        """`best_width`, for the `width` of a search that sets `best_width = width` whenever it saves."""
        condition = _condition_around(self._save.call)
        if condition is None or condition.function or isinstance(site.node, ast.Constant):
            return ""
        if isinstance(self._code.origin(self._save.filepath).node, ast.JoinedStr):
            return ""  # the file may be an earlier winner's
        statement = next(around for around in self._save.call.ancestors() if isinstance(around.node, ast.stmt))
        copies = (site.text, f"dict({site.text})", f"{site.text}.copy()")
        for name, text, value in (kept for neighbour in statement.block for kept in _assigned(neighbour)):
            is_set_later = any(condition.statement < writer for writer in self._code.history.writers(name))
            if value.text in copies and not is_set_later and not is_local(name, self._rebuilding):
                return text
        return ""


def _assigned(statement: Site) -> Iterator[tuple[str, str, Site]]:
    """Each value that a statement keeps, after the variable that holds it and the code that reads it from there."""
    if not isinstance(statement.node, ast.Assign):
        return
    target, value = statement.at(statement.node.targets[0]), statement.at(statement.node.value)
    pairs = zip(target.items, value.items, strict=False) if target.items else [(target, value)]
    for name, held in ((variable.name, held) for variable, held in pairs if variable.name):
        yield name, name, held
        parts = dict(enumerate(held.items)) or held.entries or (held.keywords if held.callee == "dict" else {})
        yield from ((name, f"{name}[{key!r}]", part) for key, part in parts.items())


def _substituted(site: Site, texts: dict[str, str]) -> str:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.parse(texts.get(node.id, node.id), mode="eval").body

    return ast.unparse(Substitution().visit(ast.parse(ast.unparse(site.node), mode="eval")))
