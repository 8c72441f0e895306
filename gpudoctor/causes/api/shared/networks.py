"""A model as the rest of the cell will make and compile it, whether or not it exists yet."""

from __future__ import annotations

import ast
from functools import cached_property
from typing import Any

from gpudoctor.causes.api.shared.uses import FITS, Uses
from gpudoctor.core.objects import attribute, is_a
from gpudoctor.probes.layers import output_shape
from gpudoctor.source.site import Site

_SETS_THE_WIDTH = {"Dense": "units", "Conv1D": "filters", "Conv2D": "filters", "Conv2DTranspose": "filters"}
_KEEPS_THE_WIDTH = ("Activation", "Dropout", "BatchNormalization", "Softmax", "TimeDistributed")


class Network:
    def __init__(self, uses: Uses, site: Site) -> None:
        self.uses, self.site = uses, site

    @cached_property
    def live(self) -> Any:
        """The model, if it exists and has all its layers."""
        value = self.uses.value(self.site)
        is_growing = any(call.func.holder.text == self.site.text for call in self.uses.code.calls_ahead("add"))
        return value if is_a(value, "Model") and not is_growing else None

    @cached_property
    def maker(self) -> Site | None:
        model = self.uses.code.origin(self.site) if self._owner else self.site
        return next(iter(self.uses.code.upstream(model, "Sequential", "Model", "load_model")), None)

    @cached_property
    def _owner(self) -> Site | None:
        """For `self.model`, the class in which that stands."""
        classes = (around for around in self.site.ancestors() if isinstance(around.node, ast.ClassDef))
        return next(classes, None) if self.site.attr and self.site.holder.name == "self" else None

    @cached_property
    def compile(self) -> Site | None:
        """The call whose settings hold at this site."""
        code = self.uses.code
        made_by = (code.origin(self.site), self.maker)
        in_reach = [*self._owner.calls("compile")[::-1], *code.upstream(made_by[0], "compile")] if self._owner else []
        own = [
            call
            for call in dict.fromkeys([*in_reach, *code.upstream(self.site, "compile")])
            if call.receiver and (call.receiver.text == self.site.text or code.origin(call.receiver) in made_by)
        ]
        is_alternative = len(own) > 1 and any(isinstance(around.node, ast.If) for around in own[0].ancestors())
        return own[0] if own and not is_alternative else None

    @property
    def is_sequential(self) -> bool:
        if self.live is not None:
            return is_a(self.live, "Sequential")
        return self.maker is not None and self.maker.callee == "Sequential"

    @cached_property
    def output_names(self) -> list[str | None]:
        """One for each output, and None where Keras will choose it. Empty if even their number is unknown."""
        if self.is_sequential:
            return [None]
        if self.live is not None:
            return list(attribute(self.live, "output_names") or [None])
        return [self._name_of(output) for output in self._outputs]

    @property
    def output_keys(self) -> list[str]:
        """What a dict of losses may call its outputs. Empty unless all are known."""
        outputs = self.maker and self.maker.callee == "Model" and self.maker.argument("outputs", 1)
        keys = [*self.uses.code.origin(outputs).entries] if outputs else []
        names = [*keys, *self.output_names] if keys and self.live is not None else keys or self.output_names
        return [str(name) for name in dict.fromkeys(names)] if all(names) else []

    @cached_property
    def width(self) -> int | None:
        """The size of the last axis of its only output."""
        if len(self.output_names) != 1:
            return None
        if self.live is not None and (shape := output_shape(self.live)):
            return shape[-1]
        return self._written_width()

    def _written_width(self) -> int | None:
        end = self._outputs[0] if self._outputs else self.site
        layers = (call for call in self.uses.code.upstream(end) if call.callee and self.uses.is_of(call, "Layer"))
        last = next((call for call in layers if call.callee not in (*_KEEPS_THE_WIDTH, "Sequential")), None)
        if last is None or any(isinstance(around.node, ast.If | ast.IfExp) for around in last.ancestors()):
            return None
        size = self.uses.value(last.argument(_SETS_THE_WIDTH[last.callee], 0)) if last.callee in _SETS_THE_WIDTH else 0
        return size if type(size) is int and size else None

    @cached_property
    def _outputs(self) -> list[Site]:
        maker = self.maker
        outputs = maker and maker.callee == "Model" and (maker.argument("outputs", 1) or maker.argument("output"))
        if not outputs:
            return []
        origin = self.uses.code.origin(outputs)
        if isinstance(origin.node, ast.Call) and isinstance(origin.node.func, ast.Call):
            return [origin]
        if isinstance(origin.node, ast.ListComp) and len(origin.node.generators) == 1:
            items = self.uses.value(origin.at(origin.node.generators[0].iter))
            is_counted = type(items) in (list, tuple) and not origin.node.generators[0].ifs
            return [origin] * len(items) if is_counted else []
        return origin.items

    def _name_of(self, output: Site) -> str | None:
        name = self.uses.value(self.uses.code.origin(output).func.argument("name"))
        return name if type(name) is str else None


def fits(uses: Uses, *others: str) -> list[tuple[Site, Network]]:
    """Each call to come that trains a Keras model, or is to one of the other methods, with that model."""
    calls = [site for call in uses.calls(*FITS, *others) for site in uses.in_each_call(call)]
    return [(call, Network(uses, call.func.holder)) for call in calls if uses.is_of(call.func.holder, "Model")]


def callback_code(uses: Uses, fit: Site) -> list[Site]:
    """Every expression that goes into the callbacks of a `fit`, with the bodies of the user's own."""
    callbacks = fit.argument("callbacks", 5 if fit.callee == "fit" else 4)
    return uses.code.upstream(callbacks) if callbacks else []
