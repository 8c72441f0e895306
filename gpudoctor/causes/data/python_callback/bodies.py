"""Changes to the body of a generator or `py_function`."""

from __future__ import annotations

import ast
import re
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.probes.contents import content_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.batch_sources import batch_sources
from gpudoctor.scene.callbacks import Callback, argument_specs, method_of
from gpudoctor.source.changes import Change, Insert
from gpudoctor.source.cuts import without_item

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_MOST_CLASSES = 1000


def plain_arguments(scene: Scene, callback: Callback) -> list[Change]:
    definition = callback.definition
    if not definition.defines or callback.wrapper is None:
        return []
    unwrap = ".numpy()" if callback.wrapper.callee == "py_function" else ""
    changes, lines = [], []
    for name, (dtype, rank) in zip(definition.parameters, argument_specs(scene, callback), strict=False):
        unwrapped = [call for call in definition.calls("numpy") if call.receiver and call.receiver.name == name]
        is_text = dtype == "string" and not any(name in call.text for call in definition.calls("decode", "as_str"))
        if is_text and not rank:
            changes += [change for site in unwrapped for change in site.wrap("", ".decode()")]
            lines += [] if unwrapped else [f"{name} = {name}{unwrap}.decode()"]
        elif is_text and not unwrapped:
            lines.append(f"{name} = [text.decode() for text in {name}{unwrap}]")
        elif dtype != "string" and unwrap and not unwrapped and scene.report.has("EagerTensor", "Tensor is unhashable"):
            lines.append(f"{name} = {name}.numpy()")
    return [*changes, *([definition.first_statement.precede("\n".join(lines))] if lines else [])]


def stop_at_the_end(code: Code, callback: Callback) -> Fix | None:
    """`__len__` rounds up, but `__getitem__` always reads a whole batch."""
    definition = callback.definition
    method = definition.parent and definition.parent.method("__len__")
    lengths = method.calls("len") if method else []
    stops = [stop for call in definition.calls("range", "arange") if (stop := call.argument("", 1))]
    if len(stops) != 1 or len(lengths) != 1 or definition.calls("empty", "zeros"):  # those would keep unfilled rows
        return None
    return code.fix("End the last batch with the data", stops[0].wrap("min(", f", {lengths[0].text})"))


def find_fractional_length(scene: Scene) -> Finding | None:
    """`np.ceil` and `/` give a float, which `len` refuses."""
    code = scene.code
    for source in batch_sources(scene):
        method = method_of(code, source, "__len__")
        result = code.origin(method.results[0]) if method and len(method.results) == 1 else None
        if result is None or method is None or method.parent is None:
            continue
        is_rounded = result.callee in ("ceil", "floor") and not result.text.startswith("math.")
        if not is_rounded and not isinstance(getattr(result.node, "op", None), ast.Div):
            continue
        needs_whole_batches = bool(method.parent.calls("empty", "zeros", "range"))
        rounding = "int" if is_rounded or needs_whole_batches else code.spell("math.ceil")
        dropped = ["leaves out a last batch that is not full"] if needs_whole_batches and not is_rounded else []
        fix = code.fix("Return a whole number", result.wrap(f"{rounding}(", ")"), consequences=dropped)
        return Finding(f"`{method.title}` returns a float, not a whole number", fixes=[fix], set_in=result.location)
    return None


def as_declared_tuple(code: Code, callback: Callback) -> Fix | None:
    """It yields a dict of as many parts as the declared tuple has."""
    signature = callback.wrapper and callback.wrapper.argument("output_signature")
    declared = code.origin(signature).items if signature else []
    parts = [(result, result.node.values) for result in callback.results(code) if isinstance(result.node, ast.Dict)]
    changes = [
        site.replace(f"({', '.join(site.at(value).text for value in values)})")
        for site, values in parts
        if len(values) == len(declared) > 1
    ]
    return code.fix("Yield a tuple, as declared", changes, grade="exact")


def labels_as_ids(scene: Scene, callback: Callback) -> Fix | None:
    """It yields the name of a class, from a list of them, where an id is declared."""
    code = scene.code
    yielded = scene.report.find("The expected type was {int32|int64}, but the yielded element was {text}")
    labels = [result.items[-1] for result in callback.results(code) if isinstance(result.node, ast.Tuple)]
    if not yielded or len(labels) != 1:
        return None
    sources = (code.value(site) for site in code.upstream(labels[0]))
    held = (content_of(source).texts for source in sources if is_a(source, "list", "ndarray", "Series"))
    classes = next(
        (list(listed) for listed in held if yielded["text"] in listed and len(listed) <= _MOST_CLASSES), None
    )
    if classes is None:
        return None
    name = scene.code.new_name("class_names")
    return code.fix(
        "Yield class ids and run again",
        Insert(f"{name} = {classes!r}", before=labels[0].statement),
        labels[0].wrap(f"{name}.index(", ")"),
        consequences=[f"numbers the classes from 0 in this order: {names(classes)}"],
    )


def declare_the_weight(code: Code, callback: Callback) -> Fix | None:
    """It yields (inputs, label, weight), and only the first two are declared."""
    signature = callback.wrapper and callback.wrapper.argument("output_signature")
    declared = code.origin(signature).items if signature else []
    yielded = [result.items for result in callback.results(code)]
    weights = [parts[2] for parts in yielded if len(parts) == 3 and re.search(r"(?i)weight|^s?w\b", parts[2].text)]
    if len(declared) != 2 or not weights or len(weights) < len(yielded) or code.calls("map"):
        return None
    tf, shape = code.spell("tensorflow"), () if code.calls("batch", "padded_batch") else (None,)
    return code.fix("Declare the sample weight too", declared[1].wrap("", f", {tf}.TensorSpec({shape}, {tf}.float32)"))


def declare_fewer(code: Code, callback: Callback) -> Fix | None:
    """`Tout` has entries past what is returned, and the code unpacks only what is returned."""
    wrapper, returned = callback.wrapper, {len(result.items) for result in callback.results(code)}
    types = wrapper and wrapper.argument("Tout", 2)
    if not (wrapper and types and len(returned) == 1):
        return None
    target, wanted = wrapper.target or (wrapper.parent and wrapper.parent.target), returned.pop()
    spare = code.origin(types).items[wanted:] if target and len(target.items) == wanted > 0 else []
    return code.fix("Declare only what is returned", [change for site in spare for change in without_item(site)])
