"""A generator or `py_function` gives another shape or dtype than is declared for it."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.data.shared.padding import as_padded_batch
from gpudoctor.causes.data.shared.spec_faults import dtype_at
from gpudoctor.causes.data.shared.wrapping import wrap_each
from gpudoctor.core.diagnosis import Fix, Grade
from gpudoctor.core.objects import is_a, loaded_tensorflow
from gpudoctor.core.wording import names
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.contents import content_of
from gpudoctor.probes.layers import input_shape
from gpudoctor.probes.shapes import fits, shape_of
from gpudoctor.repair.code import Code
from gpudoctor.scene.callbacks import Callback, argument_specs
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


@dataclass(frozen=True)
class _Redeclaration:
    title: str
    changes: list[Change]
    consequences: Sequence[str] = ()
    grade: Grade = "likely"


def wrong_shape(scene: Scene, callbacks: list[Callback], yielded: Shape, declared: Shape) -> Finding | None:
    code = scene.code
    for callback in callbacks:
        specs = _declared_shapes(code, callback)
        wrong = [index for index, (_, shape) in enumerate(specs) if shape == declared]
        if not wrong or not callback.wrapper:
            continue
        fix = _reshape_the_result(scene, callback, wrong[0], yielded, declared)
        if fix is None:
            new = _redeclared(scene, callback, wrong, yielded)
            changes = [_redeclared(scene, twin, wrong, yielded).changes for twin in _twins(code, callback, callbacks)]
            fix = code.fix(new.title, *changes, consequences=new.consequences, grade=new.grade)
        keyword = "output_signature" if callback.wrapper.argument("output_signature") else "output_shapes"
        headline = f"`{callback.name}` yields shape {yielded}, but its `{keyword}` declares {declared}"
        site, _ = specs[wrong[0]]
        return Finding(headline, fixes=[fix], set_in=code.origin(site).location)
    return None


def _twins(code: Code, callback: Callback, callbacks: list[Callback]) -> list[Callback]:
    """Each use of this generator with the same declaration, as the other splits would fail next."""

    def shapes(generator: Callback) -> list[Shape | None]:
        return [shape for _, shape in _declared_shapes(code, generator)]

    uses = [other for other in callbacks if other.definition == callback.definition and other.wrapper]
    return [use for use in uses if shapes(use) == shapes(callback)]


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


def _reshape_the_result(scene: Scene, callback: Callback, position: int, yielded: Shape, declared: Shape) -> Fix | None:
    """Change the yielded element, where the declaration is right, as it suits the model."""
    code, wanted = scene.code, input_shape(scene.model)
    parts = [leaf for result in callback.results(code) for leaf in _leaves(result)[position : position + 1]]
    suits_the_model_already = wanted and position == 0 and fits(yielded, wanted)
    if not all(declared) or not all(yielded) or not parts or suits_the_model_already:
        return None
    if _is_only_reshaped(yielded, declared, may_flatten=declared == wanted):
        changes = wrap_each(parts, f"{code.spell('numpy.reshape')}(", f", {declared})")
        return code.fix(f"Yield shape {declared} and run again", changes)
    if declared == wanted and len(yielded) == len(declared) == 3 and yielded[2] == declared[2]:
        size = declared[:2]
        changes = wrap_each(parts, f"{code.spell('tensorflow.image.resize')}(", f", {size}).numpy()")
        return code.fix(f"Resize each image to the model's {size}", changes, consequences=["resizes the images"])
    return None


def _is_only_reshaped(yielded: Shape, declared: Shape, may_flatten: bool) -> bool:
    """Whether they differ only in axes of size 1, or one is the other flattened."""
    have, need = ([size for size in shape if size and size > 1] for shape in (yielded, declared))
    return have == need or (may_flatten and 1 in (len(have), len(need)) and math.prod(have) == math.prod(need))


def _redeclared(scene: Scene, callback: Callback, wrong: list[int], yielded: Shape) -> _Redeclaration:
    """`wrong` are the positions of the parts that have the declared shape of which the error speaks."""
    code = scene.code
    specs = _declared_shapes(code, callback)
    declared = specs[wrong[0]][1] or ()
    batches = _batch_calls_after(code, callback)
    if not batches and (for_batches := _declare_batches(code, specs, yielded, declared)):
        return for_batches
    shape = _shape_to_declare(scene, callback, yielded, declared)
    title = f"Declare the shape {shape} and run again"
    changes = [_set(code, specs[index][0], shape) for index in (wrong if len(yielded) > 1 else wrong[:1])]
    begins_to_vary = shape[:1] == (None,) and declared[:1] != (None,)
    if not (batches and begins_to_vary):
        return _Redeclaration(title, changes)
    changes += [change for batch in batches for change in as_padded_batch(batch)]
    return _Redeclaration(title, changes, ["pads shorter sequences with zeros at the end"])


def _batch_calls_after(code: Code, callback: Callback) -> list[Site]:
    return [call for call in code.calls("batch") if call.receiver and callback.wrapper in code.upstream(call.receiver)]


def _declare_batches(
    code: Code, specs: list[tuple[Site, Shape | None]], yielded: Shape, declared: Shape
) -> _Redeclaration | None:
    """The generator yields whole batches, and their axis is not declared, or has a fixed size."""
    known = [(site, shape) for site, shape in specs if shape is not None]
    if len(yielded) == len(declared) + 1 and fits(yielded[1:], declared):
        changes = [_set(code, site, (None, *shape)) for site, shape in known]
        return _Redeclaration("Declare the batch axis", changes, grade="exact")
    if len(yielded) == len(declared) > 0 and fits(yielded[1:], declared[1:]):
        changes = [_set(code, site, (None, *shape[1:])) for site, shape in known if shape[:1] == declared[:1]]
        return _Redeclaration("Let the first axis vary", changes)
    return None


def _shape_to_declare(scene: Scene, callback: Callback, yielded: Shape, declared: Shape) -> Shape:
    """The yielded shape, with None for each size that was open already, and for a length that varies."""
    if len(yielded) != len(declared):
        return yielded
    shape = tuple(None if old is None else new for old, new in zip(declared, yielded, strict=True))
    only_the_length_differs = yielded[:1] != declared[:1] and fits(yielded[1:], declared[1:])
    return (None, *shape[1:]) if only_the_length_differs and _length_varies(scene, callback, yielded) else shape


def _length_varies(scene: Scene, callback: Callback, yielded: Shape) -> bool:
    code = scene.code
    sources = [code.value(site) for site in code.upstream(callback.wrapper or callback.definition) if site.name]
    if yielded == input_shape(scene.model) or any((shape_of(source) or (0,))[1:] == yielded for source in sources):
        return False
    series = (source for source in sources if is_a(source, "list", "ndarray", "Series"))
    return len(yielded) > 1 or any(content_of(source).kind == "ragged" for source in series)


def _set(code: Code, site: Site, shape: Shape) -> Change:
    """Declare this shape. Where one named size changes, that is done at its origin, so that a model follows."""
    if site.callee == "TensorShape":
        site = site.argument("dims", 0) or site
    written = code.origin(site)
    changed = [(size, new) for size, new in zip(written.items, shape, strict=False) if code.value(size) != new]
    if len(written.items) != len(shape) or len(changed) != 1:
        return written.replace(str(shape))
    size, new = changed[0]
    return size.replace("None") if new is None else code.origin(size).replace(str(new))


def wrong_dtype(
    scene: Scene, callbacks: list[Callback], position: int | None, returned: str, declared: str
) -> Finding | None:
    """The error does not say which function it is, so each that declares this type is converted."""
    code = scene.code
    positions = {callback: _declaring(code, callback, declared, position) for callback in callbacks}
    suspects = [callback for callback in callbacks if positions[callback]]
    if not suspects:
        return None
    first = suspects[0]
    if returned.startswith("float") and not declared.startswith("float"):
        declaration = _declarations(code, first)[positions[first][0]]
        change = declaration.replace(code.spell(f"tensorflow.{returned}")) if len(suspects) == 1 else None
        fix = code.fix(f"Declare `{returned}` and run again", change)
    elif "string" in (returned, declared):
        fix = None
    else:
        changes = [change for suspect in suspects for change in _conversions(scene, suspect, positions[suspect])]
        fix = code.fix(f"Return `{declared}` and run again", changes)
    culprit = names((suspect.name for suspect in suspects), last_word="or")
    types = first.wrapper and first.wrapper.argument("Tout", 2)
    headline = f"{culprit} returns `{returned}`, but `Tout` declares `{declared}`"
    return Finding(headline, fixes=[fix], set_in=types.location if types else None)


def _declarations(code: Code, callback: Callback) -> list[Site]:
    types = callback.wrapper and callback.wrapper.argument("Tout", 2)
    return _leaves(code.origin(types)) if types else []


def _declared_dtypes(code: Code, callback: Callback) -> list[str]:
    return [dtype_at(code, code.origin(site)) for site in _declarations(code, callback)]


def _declaring(code: Code, callback: Callback, wanted: str, position: int | None) -> list[int]:
    """The positions at which `Tout` has this dtype, and of which the error may speak."""
    dtypes = _declared_dtypes(code, callback)
    return [index for index, dtype in enumerate(dtypes) if dtype == wanted and position in (None, index)]


def _conversions(scene: Scene, callback: Callback, wrong: list[int]) -> list[Change]:
    """Convert the wrong results. TensorFlow stops at the first, so the later ones too, where that loses nothing."""
    code, changes = scene.code, []
    dtypes = _declared_dtypes(code, callback)
    specs = zip(callback.definition.parameters, argument_specs(scene, callback), strict=False)
    passed = {name: dtype for name, (dtype, _) in specs}
    for result in callback.results(code):
        parts = _leaves(result)
        if len(parts) != len(dtypes):
            continue
        for index, (part, dtype) in enumerate(zip(parts, dtypes, strict=True)):
            if index in wrong or (index > wrong[0] and _may_differ(code, part, dtype, passed)):
                changes += _converted(code, callback, part, dtype)
    return changes


def _converted(code: Code, callback: Callback, part: Site, dtype: str) -> list[Change]:
    if callback.wrapper and callback.wrapper.callee == "py_function":
        return part.wrap(f"{code.spell('tensorflow.cast')}(", f", {code.spell('tensorflow')}.{dtype})")
    return part.wrap(f"{code.spell('numpy.asarray')}(", f', dtype="{dtype}")')


def _may_differ(code: Code, part: Site, declared: str, passed: dict[str, str]) -> bool:
    origin = code.origin(part)
    known = passed.get(origin.text, "")  # an argument that is handed back as it came
    if known == declared or (origin.callee and declared in origin.text):
        return False
    is_whole = "int" in known or origin.callee in ("int", "argmax", "index", "len")
    return declared.startswith("float") or (declared in ("int32", "int64") and is_whole)


def _leaves(site: Site) -> list[Site]:
    is_group = isinstance(site.node, ast.Tuple | ast.List)
    return [leaf for part in site.items for leaf in _leaves(part)] if is_group else [site]
