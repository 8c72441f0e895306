"""TensorFlow's ops in code that Keras runs on another back end, and the same code in `keras.ops`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from gpudoctor.causes.api.shared.definitions import without_decorator
from gpudoctor.causes.api.shared.symbolic import Graph, with_parts
from gpudoctor.causes.api.shared.uses import Proposal, Uses, outermost
from gpudoctor.core.objects import attribute, is_a, package_of
from gpudoctor.edits.keras_ops import around_op, op_for
from gpudoctor.probes import backends
from gpudoctor.repair.code import head_of
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

ADVICE = (
    "Write the layer, loss or metric with `keras.ops`, which runs on every back end.",
    'Or restart, and set `os.environ["KERAS_BACKEND"] = "tensorflow"` before Keras is imported.',
)
_RUN_BY_KERAS = ("Layer", "Loss", "Metric", "Regularizer", "Constraint", "Initializer", "LearningRateSchedule")
_TAKES_A_FUNCTION = re.compile(r"activation|\w+_(?:regularizer|constraint|initializer)")
_WRAPPERS = ("Lambda", "Activation", "MeanMetricWrapper")
_IN_A_PIPELINE = ("map", "interleave", "flat_map", "filter")
_SETTING_UP = ("__init__", "build", "get_config", "from_config", "compute_output_shape")
_DTYPE = re.compile(r"(?:u?int|b?float|complex)\d+|bool")
_RUN_ANYWHERE = re.compile(r"TensorShape|backend\.(?:epsilon|floatx|int_shape|image_data_format|is_keras_tensor)")
_SEEDS = "self.seed_generator"
_OTHER_DRAWS = "the random numbers come from a Keras `SeedGenerator` in the layer"


class _NoCounterpart(Exception):
    def __init__(self, site: Site) -> None:
        self.site = site


def propose_for_foreign_ops(uses: Uses) -> Iterator[Proposal]:
    """All or none, as one op that is left would fail in the same way."""
    if not backends.active().runs_tensorflow_ops:
        ops = ForeignOps(uses)
        if not ops.obstacles:
            yield from ops.proposals


class ForeignOps:
    """TensorFlow's ops in the code that Keras runs, each with a proposal or as an obstacle."""

    def __init__(self, uses: Uses) -> None:
        self._uses, self._code = uses, uses.code
        self._seeded: list[Site] = []  # the classes that need a generator
        self.obstacles: list[Site] = []  # what cannot be ported
        self.proposals = [*filter(None, map(self._proposal, self._outermost)), *self._untraced()]
        self.obstacles += self._tapes
        self.proposals += filter(None, map(self._seed_generator, self._seeded))

    @cached_property
    def failing(self) -> Site | None:
        """The op that was running."""
        calls = (call for site in self._outermost for call in site.calls() if self._name_of(call.func))
        innermost = self._code.stack[:1]
        running = [call for call in calls if self._uses.is_failing(call)]
        running.sort(key=lambda call: not any(around in innermost for around in call.ancestors()))
        decorators = (decorator for function in self._functions for decorator in function.tracing_decorators)
        handed_on = (site for site in self._outermost if not site.callee and self._is_handed_on(site))
        return next(iter([*self._tapes, *running, *decorators, *handed_on]), None)

    @property
    def first_in_a_layer(self) -> Site | None:
        return next((site for site in self._outermost if site.callee and site.function_name == "call"), None)

    # Finding them

    @cached_property
    def _tapes(self) -> list[Site]:
        """Those that were running. They cannot follow a model on another back end."""
        code = self._code
        blocks = [around for site in code.stack for around in site.ancestors() if isinstance(around.node, ast.With)]
        tapes = [call for block in blocks for call in head_of(block, ast.Call) if call.callee == "GradientTape"]
        tapes += code.calls("GradientTape")[-1:] if code.failing_call("gradient") else []
        return tapes if self._uses.scene.models else []

    @cached_property
    def _outermost(self) -> list[Site]:
        """Each call to TensorFlow, and each other use of one of its names, that is not inside another."""
        graph = Graph(self._uses)
        parts = [part for holder in self._run_by_keras for part in holder.walk()]
        parts += filter(graph.is_refused, self._uses.each(ast.Call))
        return outermost(dict.fromkeys(filter(self._is_tensorflows, parts)))

    @cached_property
    def _run_by_keras(self) -> list[Site]:
        """The user's losses, metrics, layers and the like, with their helpers."""
        arguments = list(filter(None, self._arguments_for_keras()))
        classes = [kind for kind in self._uses.subclasses(*_RUN_BY_KERAS) if kind not in self._run_by_pipelines]
        return [*arguments, *self._with_helpers([*arguments, *classes])]

    def _arguments_for_keras(self) -> Iterator[Site | None]:
        """Those that may be functions for Keras to call."""
        uses = self._uses
        for call in uses.calls_so_far("compile"):
            yield uses.argument(call, "loss", 1)
            yield uses.argument(call, "metrics")
            yield uses.argument(call, "weighted_metrics")
        for call in uses.calls_so_far(*_WRAPPERS):
            yield from call.arguments[:1]
        for call in self._code.calls_for_cell():
            yield from (site for keyword, site in call.keywords.items() if _TAKES_A_FUNCTION.fullmatch(keyword or ""))

    @cached_property
    def _run_by_pipelines(self) -> list[Site]:
        """`tf.data` needs TensorFlow's ops on every back end."""
        stages = (call for call in self._code.calls_for_cell(*_IN_A_PIPELINE) if call.receiver and call.arguments)
        return self._with_helpers(call.arguments[0] for call in stages if not self._is_a_table(call.receiver))

    @cached_property
    def _functions(self) -> list[Site]:
        return list(dict.fromkeys(inner for holder in self._run_by_keras for inner in holder.walk(ast.FunctionDef)))

    def _is_a_table(self, site: Site | None) -> bool:
        return is_a(self._code.value(site), "Series", "DataFrame")

    def _with_helpers(self, sites: Iterable[Site]) -> list[Site]:
        """The definitions among these sites and behind them, and those that they use in turn."""
        definitions: dict[Site, None] = {}
        waiting = list(sites)
        while waiting:
            site = waiting.pop()
            if not isinstance(site.node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
                names = (part for part in self._code.upstream(site) if part.name or isinstance(part.node, ast.Lambda))
                waiting += (used for used in map(self._code.definition, names) if used and used not in definitions)
            elif site not in definitions:
                definitions[site] = None
                waiting += (name for name in site.walk(ast.Name) if name.is_loaded and self._code.binding(name.text))
        return list(definitions)

    def _is_tensorflows(self, site: Site) -> bool:
        """Whether it is a call to TensorFlow, or a whole name of TensorFlow's, that other back ends cannot take."""
        name = self._name_of(site.func) if _gives_a_value(site) else ""
        return bool(name) and name != "function" and not _RUN_ANYWHERE.fullmatch(name)

    def _name_of(self, site: Site) -> str:
        """After `tf.`, or "backend.sum" for `K.sum`. Empty for all else."""
        if not isinstance(site.node, ast.Name | ast.Attribute):
            return ""
        dotted, target = self._uses.dotted(site), self._uses.resolve(site)
        if site.text.startswith("tf.") and not dotted and "tf" not in self._uses.scene.namespace:
            dotted = re.sub(r"^tensorflow\.keras", "keras", f"tensorflow{site.text[2:]}")
        if dotted.startswith("keras.backend."):
            is_old = target is None or "legacy" in str(attribute(target, "__module__"))
            return dotted.removeprefix("keras.") if is_old else ""
        if not dotted and is_a(target, "function") and package_of(target) == "tensorflow":
            return str(attribute(target, "_tf_api_names", (target.__name__,))[0])
        return dotted.removeprefix("tensorflow.") if dotted.startswith("tensorflow.") else ""

    def _is_handed_on(self, site: Site) -> bool:
        """As in `activation=tf.nn.relu`, which fails in Keras' own frames."""
        return site.function is None and is_a(self._uses.resolve(site), "function")

    # Porting them

    def _proposal(self, site: Site) -> Proposal | None:
        try:
            if any(around in self._run_by_pipelines for around in site.ancestors()):
                raise _NoCounterpart(site)
            new = self._ported(site)
        except _NoCounterpart as lacking:
            # A constant that TensorFlow makes once may well do.
            if site.function_name not in _SETTING_UP or site.callee == "Variable":
                self.obstacles.append(lacking.site)
            return None
        consequence = _OTHER_DRAWS if _SEEDS in new else ""
        return Proposal(site, site.func.text, new.partition("(")[0], [site.replace(new)], consequence)

    def _ported(self, site: Site) -> str:
        if not self._is_tensorflows(site):
            parts = outermost([part for part in site.walk() if self._is_tensorflows(part)])
            return with_parts(site, {part: self._ported(part) for part in parts})
        name = self._name_of(site.func)
        if isinstance(site.node, ast.Call):
            return self._ported_call(site, name)
        dtype, op = name.removeprefix("dtypes."), op_for(name)
        if _DTYPE.fullmatch(dtype) or name == "newaxis":
            return "None" if name == "newaxis" else f'"{dtype}"'
        if op is None or not op.bound(["x"], {}):
            raise _NoCounterpart(site)
        before, after = around_op(self._code, name)
        return before[:-1] if after == ")" else f"lambda x: {before}x{after}"

    def _ported_call(self, call: Site, name: str) -> str:
        op, keywords = op_for(name), {str(key): site for key, site in call.keywords.items() if key != "name"}
        positional = [self._ported(site) for site in call.positional]
        transposes = {side: keywords.pop(f"transpose_{side}", None) for side in "ab" if call.callee == "matmul"}
        arguments = op and op.bound(positional, {key: self._ported(site) for key, site in keywords.items()})
        if not (op and arguments) or _is_spread(call) or not self._means_the_same(call):
            raise _NoCounterpart(call)
        for side, flag in transposes.items():
            if flag is None or flag.text == "False":
                continue
            if flag.text != "True":
                raise _NoCounterpart(call)
            before, after = around_op(self._code, "matrix_transpose")
            arguments[side] = before + arguments[side] + after
        return op.written(self._code, arguments, self._seed_for(call) if op.draws else "")

    def _means_the_same(self, call: Site) -> bool:
        if call.callee == "split":  # Keras would take a list for positions, and not for sizes
            parts = call.argument("num_or_size_splits", 1)
            return parts is not None and type(self._code.value(self._code.origin(parts))) is int
        if call.callee == "clip":  # Keras 2 takes None for no limit
            return all(site.text != "None" for site in call.arguments)
        if call.callee == "shape":
            uses = [call, *(call.function.walk(ast.Name) if call.function and call.target else ())]
            whole = (use for use in uses if use == call or (call.target and use.text == call.target.text))
            return not Graph(self._uses).is_refused(call) and not any(map(_is_computed_with, whole))
        return True

    def _seed_for(self, call: Site) -> str:
        """While JAX traces a layer, it can draw only from a generator that the layer holds."""
        if call.function_name in _SETTING_UP:
            return "None"
        kind = next((around for around in call.ancestors() if around in self._uses.subclasses("Layer")), None)
        if kind is None or _SEEDS in kind.text:
            raise _NoCounterpart(call)
        if kind not in self._seeded:
            self._seeded.append(kind)
        return _SEEDS

    def _seed_generator(self, kind: Site) -> Proposal | None:
        line = f"{_SEEDS} = {self._code.spell('keras.random.SeedGenerator')}()"
        constructor, methods = kind.method("__init__"), kind.walk(ast.FunctionDef)
        calls = constructor.calls("__init__") if constructor else []
        first = next((method for method in methods if method.parent == kind), None)
        change: Change
        if calls:
            change = calls[0].follow(line)
        elif first and not constructor and not getattr(first.node, "decorator_list", ()):
            head = "def __init__(self, **kwargs):\n    super().__init__(**kwargs)"
            change = first.precede(f"{head}\n    {line}\n")
        else:
            self.obstacles.append(kind)
            return None
        return Proposal(kind, "TensorFlow's seeds", _SEEDS, [change], _OTHER_DRAWS)

    def _untraced(self) -> Iterator[Proposal]:
        for function in self._functions:
            for decorator in function.tracing_decorators:
                if function in self._run_by_pipelines:
                    self.obstacles.append(decorator)
                yield Proposal(decorator, f"@{decorator.func.text}", "", [without_decorator(decorator)])


def _gives_a_value(site: Site) -> bool:
    """False for the start of a longer name or a call, for a base class, and for an annotation."""
    parent = site.parent
    if parent is None:
        return True
    is_a_start = parent.func == site or (parent.attr and parent.holder == site)
    is_an_annotation = isinstance(parent.node, ast.FunctionDef | ast.AnnAssign) and not site.target and site.attr
    return not (is_a_start or is_an_annotation or isinstance(parent.node, ast.ClassDef))


def _is_spread(call: Site) -> bool:
    return None in call.keywords or any(isinstance(site.node, ast.Starred) for site in call.positional)


def _is_computed_with(shape: Site) -> bool:
    """Keras gives a shape as a tuple, on which `+`, `*` and `concat` mean other things."""
    user = shape.parent
    is_a_slice = user is not None and isinstance(getattr(user.node, "slice", None), ast.Slice)
    if user and is_a_slice and user.holder == shape:
        return _is_computed_with(user)
    return user is not None and (
        isinstance(user.node, ast.BinOp | ast.Compare) or bool(user.parent and user.parent.callee == "concat")
    )
