"""A generator or `py_function` gives other parts than are declared, or nests them otherwise."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.label_keys import LABEL_KEY
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names, shorten
from gpudoctor.probes.contents import content_of
from gpudoctor.source.changes import Change, Insert, Replace
from gpudoctor.source.cuts import without_item

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.callbacks import Callback
    from gpudoctor.scene.scene import Scene
    from gpudoctor.source.site import Site

_MOST_CLASSES = 1000


def lists_for_tuples(code: Code, generators: list[Callback]) -> Finding | None:
    with_lists = [(generator, changes) for generator in generators if (changes := _as_tuples(code, generator))]
    if not with_lists:
        return None
    first = with_lists[0][0]
    return Finding(
        f"`{first.name}` gives a list where TensorFlow needs a tuple, as in `(a, b), y`",
        fixes=[code.fix("Give tuples and run again", *(changes for _, changes in with_lists), grade="exact")],
        set_in=first.results(code)[0].location,
    )


def _as_tuples(code: Code, generator: Callback) -> list[Change]:
    """Lists that group inputs or targets become tuples."""
    changes: list[Change] = []
    for result in generator.results(code):
        for group in [result, *map(code.origin, result.items)]:
            node = group.node
            picks_items = isinstance(node, ast.ListComp) and isinstance(node.elt, ast.Subscript)
            if isinstance(node, ast.List) and not all(isinstance(item, ast.Constant) for item in node.elts):
                changes += _round_brackets(group)
            elif picks_items and group != result and not generator.wrapper:
                changes += group.wrap("tuple(", ")")
    return changes


def _round_brackets(written_list: Site) -> list[Change]:
    statement = written_list.statement
    start, end = statement.cell.span(written_list.node)
    brackets = {start: "(", end - 1: ",)" if len(written_list.items) == 1 else ")"}
    return [Replace(statement, offset, offset + 1, text, written_list.location) for offset, text in brackets.items()]


def wrong_structure(scene: Scene, suspects: list[Callback]) -> Finding:
    code, first = scene.code, suspects[0]
    results = [
        f"`{suspect.name}` gives `{shorten(result.text, 80)}`."
        for suspect in suspects
        for result in suspect.results(code)
    ]
    fix = (
        _as_declared_tuple(code, first)
        or _declare_the_weight(code, first)
        or _declare_fewer(code, first)
        or _labels_as_ids(scene, first)
    )
    return Finding(evidence=results[:3], fixes=[fix], set_in=first.definition.location)


def _declared_parts(code: Code, callback: Callback) -> list[Site]:
    signature = callback.wrapper and callback.wrapper.argument("output_signature")
    return code.origin(signature).items if signature else []


def _as_declared_tuple(code: Code, callback: Callback) -> Fix | None:
    """It yields a dict of as many parts as the declared tuple has. Only their order says which is which."""
    declared = _declared_parts(code, callback)
    changes, first_keys = [], []
    for result in callback.results(code):
        if isinstance(result.node, ast.Dict) and len(result.node.values) == len(declared) > 1:
            changes.append(result.replace(f"({', '.join(result.at(value).text for value in result.node.values)})"))
            first_keys += list(result.entries)[:1]
    title = "Yield a tuple, as declared"
    if label := next((key for key in first_keys if LABEL_KEY.search(str(key))), None):
        return code.fix(
            title, changes, consequences=[f"puts `{label}` first, where Keras takes the inputs"], grade="guess"
        )
    return code.fix(title, changes, grade="exact")


def _declare_the_weight(code: Code, callback: Callback) -> Fix | None:
    """It yields (inputs, label, weight), and only the first two are declared."""
    declared = _declared_parts(code, callback)
    yielded = [result.items for result in callback.results(code)]
    weights = [parts[2] for parts in yielded if len(parts) == 3 and re.search(r"(?i)weight|^s?w\b", parts[2].text)]
    if len(declared) != 2 or not weights or len(weights) < len(yielded) or code.calls("map"):
        return None
    tf, shape = code.spell("tensorflow"), () if code.calls("batch", "padded_batch") else (None,)
    return code.fix("Declare the sample weight too", declared[1].wrap("", f", {tf}.TensorSpec({shape}, {tf}.float32)"))


def _declare_fewer(code: Code, callback: Callback) -> Fix | None:
    """`Tout` has entries past what is returned, and the code unpacks only what is returned."""
    wrapper, counts = callback.wrapper, {len(result.items) for result in callback.results(code)}
    types = wrapper and wrapper.argument("Tout", 2)
    if not (wrapper and types and len(counts) == 1):
        return None
    target, returned = wrapper.target or (wrapper.parent and wrapper.parent.target), counts.pop()
    spare = code.origin(types).items[returned:] if target and len(target.items) == returned > 0 else []
    return code.fix("Declare only what is returned", *map(without_item, spare)) if spare else None


def _labels_as_ids(scene: Scene, callback: Callback) -> Fix | None:
    """It yields the name of a class, from a list of them, where an id is declared."""
    code = scene.code
    yielded = scene.report.find("The expected type was {int32|int64}, but the yielded element was {text}")
    labels = [result.items[-1] for result in callback.results(code) if isinstance(result.node, ast.Tuple)]
    if not yielded or len(labels) != 1:
        return None
    sources = map(code.value, code.upstream(labels[0]))
    held = (content_of(source).texts for source in sources if is_a(source, "list", "ndarray", "Series"))
    classes = next((list(texts) for texts in held if yielded["text"] in texts and len(texts) <= _MOST_CLASSES), None)
    if classes is None:
        return None
    name = code.new_name("class_names")
    return code.fix(
        "Yield class ids and run again",
        Insert(f"{name} = {classes!r}", before=labels[0].statement),
        labels[0].wrap(f"{name}.index(", ")"),
        consequences=[f"numbers the classes from 0 in this order: {names(classes)}"],
    )
