"""The calls that trained a model, and the fitted steps that data goes through on its way there."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import is_a
from gpudoctor.probes.layers import input_shapes
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import every_call, invocations
from gpudoctor.scene.keras_call import KerasCall, call_at
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_LONGEST_WAY = 40
_FITTED_METHODS = ("transform", "fit_transform", "texts_to_sequences", "texts_to_matrix", "sequences_to_matrix")
_FIXED_LAYERS = ("TextVectorization", "IndexLookup", "Hashing", "CategoryEncoding", "Normalization", "Discretization")
_MAKE_DENSE = ("toarray", "todense")
# Calls that hand on the values of their receiver, or of their first argument.
_PLAIN_METHODS = (
    *("astype", "to_numpy", "numpy", "tolist", "to_list", "copy", "reset_index"),
    *("batch", "shuffle", "cache", "prefetch", "repeat", "take", "skip"),
)
_PLAIN_FUNCTIONS = ("array", "asarray", "list", "DataFrame", "constant", "convert_to_tensor", "cast")


@dataclass(frozen=True, eq=False)
class Step:
    """A call of a transformer, tokenizer or preprocessing layer, or the padding that follows one."""

    call: Site
    tool: Site  # `pca` in `pca.transform(x)`, and `vectorize` in `vectorize(x)`
    data: Site
    dense: str = ""  # the `.toarray()` that follows it


def trainings(scene: Scene) -> list[KerasCall]:
    """The model's `fit` calls. For one from a list, a helper or a file, those of the models with its inputs."""
    code, model = scene.code, scene.model
    if model is None:
        return []
    sites = (site for call in every_call(code, "fit") for site in invocations(code, call))
    calls = [call_at(code, site, code.value(site.receiver)) for site in sites if site.receiver]
    own = [call for call in calls if call.model is model]
    return own or [call for call in calls if _may_train_a_twin(call, model)]


def _may_train_a_twin(call: KerasCall, model: Any) -> bool:
    if call.model is None:
        return call.site_of("epochs") is not None
    return is_a(call.model, "Model") and input_shapes(call.model) == input_shapes(model)


def steps_to(code: Code, site: Site) -> tuple[list[Step], Site]:
    """The steps that led to some data, the last first, and the expression at which the trail ends."""
    steps, dense = [], ""
    for _ in range(_LONGEST_WAY):
        site = code.origin(site)
        if step := step_at(code, site):
            steps.append(replace(step, dense=dense))
            site, dense = step.data, ""
        elif site.callee in _MAKE_DENSE and site.receiver:
            site, dense = site.receiver, ".toarray()"
        elif site.callee == "map" and site.receiver and (mapped := _mapped_steps(code, site)) is not None:
            steps += mapped
            site = site.receiver
        elif earlier := same_values(code, site):
            site = earlier
        else:
            break
    return steps, site


def step_at(code: Code, call: Site) -> Step | None:
    data = next(iter(call.arguments), None)
    if data is None:
        return None
    if call.callee in _FITTED_METHODS and call.receiver:
        is_pandas = is_a(code.value(call.receiver), "NDFrame") or call.receiver.calls("groupby")
        return None if is_pandas else Step(call, call.receiver, data)
    if call.callee == "pad_sequences" or is_a(code.called(call), *_FIXED_LAYERS):
        return Step(call, call.func, data)
    return None


def _mapped_steps(code: Code, call: Site) -> list[Step] | None:
    """What a pipeline's `map` does to the inputs. None if it does anything else to them."""
    given = call.argument("map_func", 0)
    function = given and code.definition(given)
    if not function or len(function.results) != 1 or not function.parameters:
        return None
    result = function.results[0]
    steps, start = steps_to(code, (result.items or [result])[0])
    return steps if start.name == function.parameters[0] else None


def all_upstream(code: Code, site: Site) -> list[Site]:
    """As `code.upstream`, with what a top-level loop appends to the lists on the way."""
    parts = code.upstream(site)
    lists = {part.name for part in parts if part.name}
    loops = [part.parent for part in parts if part.parent and isinstance(part.parent.node, ast.For)]
    appends = [call for loop in loops for call in loop.calls("append") if call.receiver and call.receiver.name in lists]
    appended = (part for call in appends for item in call.arguments for part in code.upstream(item))
    return [*parts, *appended]


def same_values(code: Code, site: Site) -> Site | None:
    """The data of which this is a plain conversion, or some of the rows."""
    if site.name:
        return _before_unpacking(code, site)
    if site.attr in ("values", "iloc", "loc") or _picks_rows(code, site):
        return site.holder
    if site.callee in _PLAIN_METHODS:
        return site.receiver
    if site.callee in _PLAIN_FUNCTIONS or (site.callee == "expand_dims" and site.function):
        return next(iter(site.arguments), None)
    if site.callee == "from_tensor_slices" and (sliced := site.argument("tensors", 0)):
        return sliced.items[0] if isinstance(sliced.node, ast.Tuple) else sliced
    return _returned_by(code, site)


def _picks_rows(code: Code, site: Site) -> bool:
    if not isinstance(site.node, ast.Subscript) or isinstance(site.node.slice, ast.Tuple):
        return False
    key = code.value(site.at(site.node.slice))
    return type(key) is not str and not is_a(code.value(site.holder), "DataFrame", "dict")


def _before_unpacking(code: Code, name: Site) -> Site | None:
    """`X` for the `X_train` of a `train_test_split`, and a helper's own expression for one of its results."""
    sources = code.sources(name, name.text)
    if len(sources) != 1 or not isinstance(node := sources[0].node, ast.Assign):
        return None
    targets, call = [item.name for item in sources[0].at(node.targets[0]).items], sources[0].at(node.value)
    if name.text not in targets:
        return None
    position = targets.index(name.text)
    if call.callee == "train_test_split":
        return call.argument("", position // 2)
    result = _returned_by(code, call)
    return result.items[position] if result and len(result.items) == len(targets) else None


def _returned_by(code: Code, call: Site) -> Site | None:
    helper = code.definition(call.func) if call.callee else None
    return replace(helper.results[0], caller=call) if helper and len(helper.results) == 1 else None
