"""A model is trained or evaluated before `compile`. The settings come from the model of which it is a copy."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.repair.code import Code
from gpudoctor.scene.data_files import path_in
from gpudoctor.scene.invocations import every_call, invocations, is_local, outermost, passed_for
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.site import Site, site_of

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_RATE = re.compile(r"(?:^|_)(?:lr|learning_?rate)(?:_|\d*$)", re.IGNORECASE)
_DEEPEST = 6


def lacks_compile(call: KerasCall) -> bool:
    """Keras 2 and Keras 3 each have a flag of their own."""
    flags = (attribute(call.model, flag) for flag in ("compiled", "_is_compiled"))
    return call.method in ("fit", "evaluate") and any(flag is False for flag in flags)


def never_compiled(scene: Scene) -> Finding | None:
    call = scene.call
    if call is None or not lacks_compile(call):
        return None
    model = call.site and call.site.receiver
    name = f"`{model.text}`" if model else "The model"
    fix = _compiling_fix(scene.code, call, model) if model else None
    advice = f"Call `{model.text if model else 'model'}.compile(optimizer=…, loss=…)` after any change of `trainable`."
    return Finding(
        f"{name} is given to `{call.method}` before any `compile`",
        fixes=[fix],
        set_in=scene.code.origin(model).location if model else None,
        remedies=[] if fix else [advice],
        probed=True,
    )


def _compiling_fix(code: Code, call: KerasCall, model: Site) -> Fix | None:
    """Without an original, the notebook's last `compile` is a guess."""
    earlier = _compiles_so_far(code)
    if not earlier:
        return None
    originals = list(_originals(code, call.model, model))
    theirs = [site for site in earlier if site.receiver and _maker(code, site.receiver) in originals]
    example = (theirs or earlier)[-1]
    rates = _spare_rates(code, example) if call.trains else []
    settings = _settings(code, example, rates[0] if len(rates) == 1 else "")
    if settings is None:
        return None
    used = [rate for rate in rates if rate in settings]
    consequences = [
        f"takes the optimizer, loss and metrics from the `compile` in {example.location}",
        *(f"trains at the rate `{rate}`, which is set and used nowhere" for rate in used),
    ]
    is_sure = bool(theirs) and used == rates
    change = _placed(code, call.model, model, settings)
    title = "Compile the model and run again"
    return code.fix(title, change, consequences=consequences, grade="likely" if is_sure else "guess")


def _so_far(code: Code, callee: str) -> list[Site]:
    """The calls that come before the failed statement, in order, once for each caller of their helper."""
    uses = (use for site in every_call(code, callee) for use in invocations(code, site))
    earlier = (use for use in uses if code.unfinished and outermost(use).statement < code.unfinished[0])
    return sorted(earlier, key=lambda use: (outermost(use).statement, outermost(use).node.lineno))


def _compiles_so_far(code: Code) -> list[Site]:
    calls = _so_far(code, "compile")
    return [call for call in calls if call.receiver and call.receiver.text not in ("re", "torch") and call.arguments]


def _maker(code: Code, model: Site) -> ast.AST:
    """The expression that made a model. For one that a helper makes, that is the call of the helper."""
    return outermost(code.origin(model)).node


def _originals(code: Code, live: Any, model: Site) -> Iterator[ast.AST]:
    """The makers of the models that do the same job: it was loaded, cloned or cut from them, or has their weights."""
    sources = _copied_from(code, code.origin(model))
    for call in _so_far(code, "set_weights"):
        weights = call.argument("weights", 0)
        if weights and call.receiver and _maker(code, call.receiver) is _maker(code, model):
            sources.append(code.origin(weights).receiver)
    for call in _so_far(code, "load_weights"):
        if call.receiver and _maker(code, call.receiver) is _maker(code, model) and len(call.arguments) == 1:
            sources += _saved_to(code, call.argument("filepath", 0))[-1:]
    for source in filter(None, sources):
        if _has_the_same_outputs(live, code.value(source)):
            yield _maker(code, source)


def _copied_from(code: Code, maker: Site) -> list[Site | None]:
    if maker.callee == "load_model":
        return [*_saved_to(code, maker.argument("filepath", 0))[-1:]]
    if maker.callee == "clone_model":
        return [maker.argument("model", 0)]
    outputs = maker.argument("outputs", 1) if maker.callee == "Model" else None
    output = outputs and code.origin(outputs)
    return [output.holder] if output and output.attr in ("output", "outputs") else []


def _has_the_same_outputs(model: Any, original: Any) -> bool:
    """A copy that has been given another head since has another job."""
    shapes = [[tuple(output.shape[1:]) for output in attribute(each, "outputs") or ()] for each in (model, original)]
    is_seen = is_a(original, "Model") and all(shapes) and not any(None in shape[-1:] for shape in shapes[0])
    return not is_seen or shapes[0] == shapes[1]


def _saved_to(code: Code, filepath: Site | None) -> list[Site]:
    """The models that the notebook has written to this file, the latest last."""
    wanted = path_in(code.value(filepath))
    saves = [(call, call.receiver, call) for callee in ("save", "save_weights") for call in _so_far(code, callee)]
    for call in _so_far(code, "fit"):
        callbacks = call.argument("callbacks")
        checkpoints = code.upstream(callbacks, "ModelCheckpoint") if callbacks else []
        saves += [(call, call.receiver, checkpoint) for checkpoint in checkpoints]
    written = [(call, model, writer.argument("filepath", 0)) for call, model, writer in saves]
    written += [(call, call.argument("model", 0), call.argument("filepath", 1)) for call in _so_far(code, "save_model")]
    written.sort(key=lambda save: outermost(save[0]).statement)
    return [model for _, model, path in written if model and wanted and _is_the_file(code, path, wanted)]


def _is_the_file(code: Code, filepath: Site | None, wanted: str) -> bool:
    path = path_in(code.value(filepath and passed_for(code, filepath)))
    return path is not None and os.path.abspath(path) == os.path.abspath(wanted)


def _spare_rates(code: Code, example: Site) -> list[str]:
    """Learning rates that have been set since that `compile`, and that nothing reads."""
    history = code.history
    later = (statement for statement in history.mentioning("=") if outermost(example).statement < statement)
    names = {name for statement in later if statement < code.unfinished[0] for name in statement.usage.binds}
    rates = [name for name in sorted(names) if _RATE.search(name)]
    read = {
        part.name
        for rate in rates
        for statement in history.mentioning(rate)
        for part in site_of(statement).walk(ast.Name)
        if part.is_loaded
    }
    return [rate for rate in rates if rate not in read]


def _settings(code: Code, example: Site, rate: str) -> str | None:
    """The arguments of a `compile` as code for the top level, with an optimizer of their own."""
    optimizer = example.argument("optimizer", 0)
    texts = []
    for keyword, site in [*(("", site) for site in example.positional), *example.keywords.items()]:
        text = (
            _new_optimizer(code, site, rate) if site == optimizer else _at_top_level(code, _as_it_was(code, site), {})
        )
        if text is None or keyword is None or isinstance(site.node, ast.Starred):
            return None
        texts.append(f"{keyword}={text}" if keyword else text)
    return ", ".join(texts)


def _as_it_was(code: Code, site: Site) -> Site:
    """A name such as `loss` may have come to hold a score since."""
    writers = code.history.writers(site.name) if site.name else []
    return code.origin(site) if any(outermost(site).statement < writer for writer in writers) else site


def _new_optimizer(code: Code, site: Site, rate: str) -> str | None:
    """One that has trained serves only the variables that it was built for."""
    made = code.origin(site)
    if not made.callee and not isinstance(made.node, ast.Constant):
        return None
    old_rate = made.argument("learning_rate", 0) if rate and not code.definition(made.func) else None
    return _at_top_level(code, made, {old_rate.node: rate} if old_rate else {})


def _at_top_level(
    code: Code, site: Site, replaced: dict[ast.expr | ast.stmt, str], depth: int = _DEEPEST
) -> str | None:
    """Its text, with the values of a helper's variables written out. None if one of them cannot be."""
    cell = site.statement.cell
    if cell.written_file:
        return None
    texts = dict(replaced)
    inside = {node for outer in replaced for node in ast.walk(outer)}
    for name in site.walk(ast.Name):
        if name.node not in inside and is_local(name.text, name):
            texts[name.node] = _written_out(code, name, depth)
    if not all(texts.values()):
        return None
    start, end = cell.span(site.node)
    source = cell.source[:end]
    for (first, last), text in sorted(((cell.span(node), text) for node, text in texts.items()), reverse=True):
        source = source[:first] + text + source[last:]
    return source[start:]


def _written_out(code: Code, name: Site, depth: int) -> str:
    """The value of a helper's variable, as code that can stand in its place. Empty if it is unknown."""
    earlier = code.step(name) if depth else None
    if earlier is None or not isinstance(earlier.node, ast.expr):
        return ""
    text = _at_top_level(code, earlier, {}, depth - 1) or ""
    is_an_argument = name.parent is not None and name in name.parent.arguments
    return text if not text or is_an_argument or earlier.operand == earlier.text else f"({text})"


def _placed(code: Code, live: Any, model: Site, settings: str) -> Change | None:
    """As late as can be, so that each change of `trainable` counts, but not where a loop or helper would repeat it."""
    statement = code.unfinished[0]
    name = code.name_of(live) or (None if model.function else model.name)
    if name and name not in statement.usage.binds and "trainable" not in statement.text:
        return Insert(f"{name}.compile({settings})", before=statement)
    is_passed_in = model.function is not None and model.name in model.function.parameters
    return None if is_passed_in else model.precede(f"{model.text}.compile({settings})")
