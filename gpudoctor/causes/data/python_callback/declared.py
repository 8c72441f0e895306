"""A generator or `py_function` gives something other than what is declared for it."""

from __future__ import annotations

import ast
import math
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.spec_faults import dtype_at
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.core.wording import names
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.contents import content_of
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.callbacks import Callback, argument_specs
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def wrong_shape(scene: Scene, callbacks: list[Callback], given: Shape, declared: Shape) -> Finding | None:
    code = scene.code
    for callback in callbacks:
        specs = _declared_shapes(code, callback)
        shapes = [shape for _, shape in specs]
        wrong = [index for index, shape in enumerate(shapes) if shape == declared]
        if not wrong or not callback.wrapper:
            continue
        keyword = "output_signature" if callback.wrapper.argument("output_signature") else "output_shapes"
        site = specs[wrong[0]][0]
        fix = _reshape_the_result(scene, callback, wrong, given, declared)
        if fix is None:
            # The same generator feeds the other splits, which would fail next.
            twins = [other for other in callbacks if other.definition == callback.definition and other.wrapper]
            alike = [twin for twin in twins if [shape for _, shape in _declared_shapes(code, twin)] == shapes]
            title, _, said, grade = _redeclared(scene, callback, wrong, given)
            changes = [_redeclared(scene, twin, wrong, given)[1] for twin in alike]
            fix = code.fix(title, *changes, consequences=said, grade=grade)
        headline = f"`{callback.name}` yields shape {given}, but its `{keyword}` declares {declared}"
        return Finding(headline, fixes=[fix], set_in=code.origin(site).location)
    return None


def _declared_shapes(code: Code, callback: Callback) -> list[tuple[Site, Shape | None]]:
    wrapper = callback.wrapper
    if wrapper and (signature := wrapper.argument("output_signature")):
        calls = [site for site in code.upstream(signature) if code.called(site) is loaded_tensorflow().TensorSpec]
        specs = sorted(calls, key=lambda site: (site.node.lineno, site.node.col_offset))
        sites = list(filter(None, (spec.argument("shape", 0) for spec in specs)))
    else:
        shapes = wrapper and wrapper.argument("output_shapes", 2)
        sites = _shape_leaves(code.origin(shapes)) if shapes else []
    values = [code.value(site.argument("dims", 0) if site.callee == "TensorShape" else site) for site in sites]
    return [
        (site, tuple(value) if type(value) in (tuple, list) else None)
        for site, value in zip(sites, values, strict=True)
    ]


def _shape_leaves(site: Site) -> list[Site]:
    parts = [site.at(element) for element in getattr(site.node, "elts", None) or getattr(site.node, "values", [])]
    is_nested = any(isinstance(part.node, ast.Tuple | ast.List) or part.callee == "TensorShape" for part in parts)
    return [leaf for part in parts for leaf in _shape_leaves(part)] if is_nested else [site]


def _reshape_the_result(
    scene: Scene, callback: Callback, wrong: list[int], given: Shape, declared: Shape
) -> Fix | None:
    """The declaration is right, as it suits the model, so the element must change."""
    code, wanted = scene.code, input_shape(scene.model)
    parts = [leaf for result in callback.results(code) for leaf in _leaves(result)[wrong[0] :][:1]]
    if not all(declared) or not all(given) or not parts or (wanted and wrong[0] == 0 and fits(given, wanted)):
        return None
    have, need = ([size for size in shape if size and size > 1] for shape in (given, declared))
    is_flattened = declared == wanted and 1 in (len(have), len(need)) and math.prod(have) == math.prod(need)
    if have == need or is_flattened:
        changes = [
            change for part in parts for change in part.wrap(f"{code.spell('numpy.reshape')}(", f", {declared})")
        ]
        return code.fix(f"Yield shape {declared} and run again", changes)
    if declared == wanted and len(given) == len(declared) == 3 and given[2] == declared[2]:
        changes = [
            change
            for part in parts
            for change in part.wrap(f"{code.spell('tensorflow.image.resize')}(", f", {declared[:2]}).numpy()")
        ]
        return code.fix(
            f"Resize each image to the model's {declared[:2]}", changes, consequences=["resizes the images"]
        )
    return None


def _redeclared(
    scene: Scene, callback: Callback, wrong: list[int], given: Shape
) -> tuple[str, list[Change], list[str], Grade]:
    """The title, changes, consequences and grade of a fix."""
    code = scene.code
    specs = _declared_shapes(code, callback)
    declared = specs[wrong[0]][1] or ()
    known = [(site, shape) for site, shape in specs if shape is not None]
    batches = [
        call for call in code.calls("batch") if call.receiver and callback.wrapper in code.upstream(call.receiver)
    ]
    if not batches and len(given) == len(declared) + 1 and fits(given[1:], declared):
        return "Declare the batch axis", [_set(code, site, (None, *shape)) for site, shape in known], [], "exact"
    if not batches and len(given) == len(declared) > 0 and fits(given[1:], declared[1:]):
        alike = [(site, shape) for site, shape in known if shape[:1] == declared[:1]]
        return "Let the first axis vary", [_set(code, site, (None, *shape[1:])) for site, shape in alike], [], "likely"
    sources = [code.value(site) for site in code.upstream(callback.wrapper or callback.definition) if site.name]
    is_fixed = given == input_shape(scene.model) or any((shape_of(source) or (0,))[1:] == given for source in sources)
    is_ragged = any(
        content_of(source).kind == "ragged" for source in sources if is_a(source, "list", "ndarray", "Series")
    )
    shape = given
    if len(given) == len(declared):
        varies = (
            not is_fixed and (is_ragged or len(given) > 1) and given[0] != declared[0] and fits(given[1:], declared[1:])
        )
        shape = tuple(
            None if old is None or (varies and not axis) else new
            for axis, (old, new) in enumerate(zip(declared, given, strict=True))
        )
    changes = [_set(code, specs[index][0], shape) for index in (wrong if len(given) > 1 else wrong[:1])]
    pads = len(shape) > 0 and shape[0] is None and declared[:1] != (None,) and bool(batches)
    changes += [batch.rename_callee("padded_batch") for batch in batches if pads]
    said = ["pads shorter sequences with zeros at the end"] if pads else []
    return f"Declare the shape {shape} and run again", changes, said, "likely"


def _set(code: Code, site: Site, shape: Shape) -> Change:
    """Where one named size changes, change it at its origin, so that a model that uses it follows."""
    site = code.origin(site.argument("dims", 0) or site if site.callee == "TensorShape" else site)
    sizes = site.items
    changed = [(site, new) for site, new in zip(sizes, shape, strict=False) if code.value(site) != new]
    if len(sizes) != len(shape) or len(changed) != 1:
        return site.replace(str(shape))
    size, new = changed[0]
    return size.replace("None") if new is None else code.origin(size).replace(str(new))


def as_tuples(code: Code, callback: Callback) -> list[Change]:
    """Lists that group inputs or targets become tuples."""
    changes: list[Change] = []
    for result in callback.results(code):
        groups = [code.origin(item) for item in result.items]
        for group in [result, *groups]:
            if (
                isinstance(node := group.node, ast.List)
                and node.elts
                and not all(isinstance(element, ast.Constant) for element in node.elts)
            ):
                start, end = group.statement.cell.span(node)
                brackets = {start: "(", end - 1: ",)" if len(node.elts) == 1 else ")"}
                changes += [Replace(group.statement, at, at + 1, text, group.location) for at, text in brackets.items()]
            elif (
                isinstance(node, ast.ListComp)
                and group != result
                and isinstance(node.elt, ast.Subscript)
                and not callback.wrapper
            ):
                changes += group.wrap("tuple(", ")")
    return changes


def wrong_dtype(
    scene: Scene, callbacks: list[Callback], position: int | None, given: str, declared: str
) -> Finding | None:
    """The error does not say which function it is, so each that declares this type is converted."""
    code = scene.code
    positions = {callback: _declaring(code, callback, declared, position) for callback in callbacks}
    suspects = [callback for callback in callbacks if positions[callback]]
    if not suspects:
        return None
    first = suspects[0]
    if given.startswith("float") and not declared.startswith("float"):
        declaration = _declarations(code, first)[positions[first][0]]
        change = declaration.replace(code.spell(f"tensorflow.{given}")) if len(suspects) == 1 else None
        fix = code.fix(f"Declare `{given}` and run again", change)
    elif "string" in (given, declared):
        fix = None
    else:
        changes = [change for suspect in suspects for change in _conversions(scene, suspect, positions[suspect])]
        fix = code.fix(f"Return `{declared}` and run again", changes)
    culprit = names((suspect.name for suspect in suspects), last_word="or")
    types = first.wrapper and first.wrapper.argument("Tout", 2)
    headline = f"{culprit} returns `{given}`, but `Tout` declares `{declared}`"
    return Finding(headline, fixes=[fix], set_in=types.location if types else None)


def _declarations(code: Code, callback: Callback) -> list[Site]:
    types = callback.wrapper and callback.wrapper.argument("Tout", 2)
    return _leaves(code.origin(types)) if types else []


def _declaring(code: Code, callback: Callback, dtype: str, position: int | None) -> list[int]:
    declared = [dtype_at(code, code.origin(site)) for site in _declarations(code, callback)]
    return [index for index, own in enumerate(declared) if own == dtype and position in (None, index)]


def _conversions(scene: Scene, callback: Callback, wrong: list[int]) -> list[Change]:
    """TensorFlow stops at the first wrong result, so the later ones are converted too, where that loses nothing."""
    code, changes = scene.code, []
    dtypes = [dtype_at(code, code.origin(site)) for site in _declarations(code, callback)]
    specs = zip(callback.definition.parameters, argument_specs(scene, callback), strict=False)
    passed = {name: dtype for name, (dtype, _) in specs}
    is_eager = callback.wrapper is not None and callback.wrapper.callee == "py_function"
    for result in callback.results(code):
        parts = _leaves(result)
        for index, (part, dtype) in enumerate(zip(parts, dtypes, strict=True) if len(parts) == len(dtypes) else ()):
            if index not in wrong and not (index > wrong[0] and _may_differ(code, part, dtype, passed)):
                continue
            if is_eager:
                changes += part.wrap(f"{code.spell('tensorflow.cast')}(", f", {code.spell('tensorflow')}.{dtype})")
            else:
                changes += part.wrap(f"{code.spell('numpy.asarray')}(", f', dtype="{dtype}")')
    return changes


def _may_differ(code: Code, part: Site, declared: str, passed: dict[str, str]) -> bool:
    made = code.origin(part)
    known = passed.get(made.text, "")  # an argument that is handed back as it came
    if known == declared or (made.callee and declared in made.text):
        return False
    is_whole = "int" in known or made.callee in ("int", "argmax", "index", "len")
    return declared.startswith("float") or (declared in ("int32", "int64") and is_whole)


def _leaves(site: Site) -> list[Site]:
    is_group = isinstance(site.node, ast.Tuple | ast.List)
    return [leaf for part in site.items for leaf in _leaves(part)] if is_group else [site]
