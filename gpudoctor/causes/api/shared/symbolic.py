"""Propose changes to `tf.*` functions that are applied to Keras 3's symbolic tensors while a model is put together."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator

from gpudoctor.causes.api.shared.homes import backend_op
from gpudoctor.causes.api.shared.modules import spell_home
from gpudoctor.causes.api.shared.uses import Proposal, Uses, as_passed
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.edits.keras_ops import SAME_IN_KERAS
from gpudoctor.probes import backends
from gpudoctor.probes.library import keras_name, runs_keras3
from gpudoctor.source.site import Site

_SAME_KEYWORDS = ("axis", "keepdims", "dtype")


def propose_for_symbolic(uses: Uses) -> Iterator[Proposal]:
    """Unlike a Lambda, an op of `keras.ops` loads again from a file. On other back ends, `foreign_ops` ports these."""
    if runs_keras3() and backends.active().runs_tensorflow_ops:
        graph = Graph(uses)
        for call in uses.each(ast.Call):
            if graph.is_refused(call) and not any(map(graph.is_refused, call.ancestors())):
                new = graph.transformed(call)
                is_lambda = "Lambda(lambda" in new
                caveat = "a model with a Lambda loads from a file only with `safe_mode=False`" if is_lambda else ""
                yield Proposal(call, call.func.text, new.partition("(")[0], [call.replace(new)], caveat)


def scores_of(uses: Uses, compile_call: Site) -> list[Site]:
    """The loss, and then each metric of a list."""
    loss, metrics = compile_call.argument("loss", 1), compile_call.argument("metrics")
    return [loss, *(uses.code.origin(metrics).items if metrics else ())] if loss else []


class Graph:
    """Which expressions are symbolic tensors, and how to write them for Keras 3."""

    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._symbolic_functions: list[Site] = []  # those whose parameters are symbolic
        self._known: dict[Site, bool] = {}
        scores = (score for call in uses.calls_so_far("compile") for score in scores_of(uses, call))
        self._symbolic_functions = list(filter(None, map(self.closing_function, scores)))
        self._known.clear()  # it was filled before those functions were known

    def is_symbolic(self, site: Site) -> bool:
        if site not in self._known:
            self._known[site] = False  # a helper may call itself
            self._known[site] = self._is_symbolic(site)
        return self._known[site]

    def closing_function(self, score: Site) -> Site | None:
        """The function behind a loss or metric, if it reads symbolic tensors from around it."""
        function = self._uses.code.definition(self._uses.maker(score))
        if function is None or not isinstance(function.node, ast.FunctionDef | ast.Lambda):
            return None
        parts = (part for result in function.results for part in self._uses.code.upstream(result))
        return function if any(part.name and part.is_loaded and self.is_symbolic(part) for part in parts) else None

    def is_refused(self, site: Site) -> bool:
        """Whether it gives a symbolic tensor to one of TensorFlow's functions."""
        return self._is_tensorflow_call(site) and self.is_symbolic(site)

    def transformed(self, site: Site) -> str:
        """Its text, with a function of `keras.ops` or a `Lambda` for each refused call."""
        if not self.is_refused(site):
            return with_parts(site, self._transformed_parts(site))
        if op := self._keras_op(site):
            parts = self._transformed_parts(site)
            return with_parts(site, parts | {site.func: self._uses.code.spell(f"keras.ops.{op}")})
        return self._in_a_lambda(site)

    def _transformed_parts(self, site: Site) -> dict[Site, str]:
        return {part: self.transformed(part) for part in _parts(site) if self.is_symbolic(part)}

    def _keras_op(self, call: Site) -> str | None:
        """The function of `keras.ops` that does the same with these arguments."""
        is_plain = all(keyword in _SAME_KEYWORDS for keyword in call.keywords) and not call.calls("shape")
        if not is_plain or any(word in call.func.text for word in ("sparse", "strings")):
            return None
        return backend_op(call.callee) if self._is_old_backend(call) else SAME_IN_KERAS.get(call.callee)

    def _in_a_lambda(self, call: Site) -> str:
        """A `Lambda` layer that runs a nest of TensorFlow calls, applied to the tensors that go into them."""
        leaves = {leaf: self.transformed(leaf) for leaf in self._leaves(call)}
        inputs = list(dict.fromkeys(leaves.values()))
        taken = {part.name for part in call.walk()}
        name = next(name for name in ("t", "tensor", "inputs_") if name not in taken)
        if len(inputs) == 1:
            argument, parameters = inputs[0], dict.fromkeys(leaves, name)
        else:
            argument = f"[{', '.join(inputs)}]"
            parameters = {leaf: f"{name}[{inputs.index(text)}]" for leaf, text in leaves.items()}
        body = with_parts(call, parameters | self._backend_homes(call, leaves))
        # The lambda runs after any loop around it has ended.
        defaults = "".join(f", {counter}={counter}" for counter in _loop_counters_in(call))
        return f"{self._uses.code.spell('keras.layers.Lambda')}(lambda {name}{defaults}: {body})({argument})"

    def _backend_homes(self, site: Site, leaves: Collection[Site]) -> dict[Site, str]:
        """The name under `tf.keras` for each `K.…` outside the leaves that `K` no longer has."""
        homes = {}
        for call in filter(self._is_old_backend, site.calls()):
            is_in_a_leaf = any(around in leaves for around in [call, *call.ancestors()])
            if self._uses.resolve(call.func) is None and not is_in_a_leaf:
                homes[call.func] = spell_home(self._uses, f"tensorflow.keras.backend.{call.callee}")
        return homes

    def _leaves(self, site: Site) -> Iterator[Site]:
        """The symbolic tensors that go into a nest of TensorFlow calls."""
        for part in filter(self.is_symbolic, _parts(site)):
            is_layer = isinstance(part.node, ast.Call) and not self._is_tensorflow_call(part)
            yield from [part] if is_layer or isinstance(part.node, ast.Name | ast.Attribute) else self._leaves(part)

    def _is_tensorflow_call(self, site: Site) -> bool:
        if not isinstance(site.node, ast.Call):
            return False
        is_tensorflows = self._uses.dotted(site.func).startswith("tensorflow.")
        return self._is_old_backend(site) or (is_tensorflows and not is_a(self._uses.resolve(site.func), "type"))

    def _is_old_backend(self, call: Site) -> bool:
        target = self._uses.resolve(call.func)
        if target is None and self._uses.dotted(call.func).startswith("keras.backend."):
            target = keras_name(f"backend.{call.callee}")
        is_old = is_a(target, "function") and "legacy.backend" in str(attribute(target, "__module__"))
        return is_old and call.callee not in ("int_shape", "ndim", "dtype", "gradients")

    def _added_to(self, name: Site, origin: Site) -> Iterator[Site]:
        """What earlier lines put into a name by unpacking, `+=` or `append`, which have no single origin."""
        if origin != name and not isinstance(origin.node, ast.List | ast.Name):
            return
        for site in self._uses.each(ast.Assign, ast.AugAssign, ast.Call):
            is_earlier = (site.statement.order, site.node.end_lineno or 0) < (name.statement.order, name.node.lineno)
            if not is_earlier or site.function != name.function:
                continue
            if isinstance(site.node, ast.Assign | ast.AugAssign):
                if any(part.is_stored and part.name == name.name for part in site.walk(ast.Name)):
                    yield site.at(site.node.value)
            elif site.callee == "append" and site.receiver and site.receiver.name == name.name:
                yield from site.positional

    def _is_symbolic(self, site: Site) -> bool:
        node = site.node
        if isinstance(node, ast.Name):
            return self._names_a_symbolic_tensor(site)
        if isinstance(node, ast.Attribute):
            is_a_layer = site.holder.callee == "get_layer" or site.holder.holder.attr == "layers"
            is_an_end = node.attr in ("input", "inputs", "output", "outputs")
            return is_an_end and (is_a_layer or self._uses.is_of(site.holder, "Layer"))
        if isinstance(node, ast.Lambda) or site.callee in ("Model", "Sequential", "len", "int_shape", "ndim"):
            return False
        return site.callee == "Input" or any(map(self.is_symbolic, _parts(site)))

    def _names_a_symbolic_tensor(self, name: Site) -> bool:
        code, function = self._uses.code, name.function
        if function and function in self._symbolic_functions and name.name in function.parameters:
            return True
        value = code.value(name)
        if is_a(value[0] if type(value) is list and value else value, "KerasTensor"):
            return True
        origin = code.origin(name)
        sources = [origin, *self._added_to(name, origin), *map(as_passed, self._uses.in_each_call(origin))]
        return any(self.is_symbolic(source) for source in sources if source != name)


def _loop_counters_in(site: Site) -> list[str]:
    """The names in it that a `for` around it sets."""
    targets = [around.at(around.node.target) for around in site.ancestors() if isinstance(around.node, ast.For)]
    counters = {part.text for target in targets for part in target.walk(ast.Name)}
    return sorted(counters & {part.text for part in site.walk(ast.Name)})


def _parts(site: Site) -> list[Site]:
    """The expressions directly inside it."""
    children = (node.value if isinstance(node, ast.keyword) else node for node in ast.iter_child_nodes(site.node))
    return [site.at(child) for child in children if isinstance(child, ast.expr)]


def with_parts(site: Site, replacements: dict[Site, str]) -> str:
    """The site's text with some of its parts replaced."""
    cell = site.statement.cell
    text, start = site.text, cell.span(site.node)[0]
    spans = [(cell.span(part.node), new) for part, new in replacements.items()]
    for (first, last), new in sorted(spans, reverse=True):
        text = text[: first - start] + new + text[last - start :]
    return text
