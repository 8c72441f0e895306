"""Take held-out data through the training data's fitted steps. Nothing is fitted again."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.core.wording import names
from gpudoctor.edits.data import Transform, transform_inputs
from gpudoctor.probes.layers import input_shape
from gpudoctor.repair.code import Code
from gpudoctor.scene.invocations import every_call, outermost
from gpudoctor.scene.preparation import Step, all_upstream, steps_to, trainings
from gpudoctor.scene.splits import Split
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_FITTING = ("fit", "fit_transform", "adapt", "fit_on_texts")
_CHANGE_VALUES = ("apply", "map", "lower", "replace", "sub", "log", "log1p", "sqrt", "clip", "transform")


@dataclass(frozen=True, eq=False)
class Missed:
    """The last steps of the training data, the last first, which some other data has not been through."""

    scene: Scene
    split: Split
    steps: list[Step]
    doubt: str  # why making them may not be enough

    @property
    def first_tool(self) -> Any:
        return self.scene.code.value(self.steps[-1].tool)

    @property
    def note(self) -> str:
        tools = dict.fromkeys(step.tool.text for step in reversed(self.steps))
        return f"The training data went through {names(tools)}, and this did not."

    def fix(self, splits: list[Split]) -> Fix | None:
        """For the split and others like it."""
        code = self.scene.code
        are_layers = all(is_a(code.value(step.tool), "Layer") for step in self.steps)
        if self.split.kind != "arrays" and not (self.split.kind == "pipeline" and are_layers):
            return None
        text = "{}"
        for step in reversed(self.steps):
            text = self._around(step, text)
        transform = Transform(text, text, takes_tables=not is_a(self.first_tool, "Layer"))
        return code.fix(
            "Transform it like the training data",
            *(transform_inputs(code, split, transform) or None for split in splits),
            consequences=[self.doubt] if self.doubt else [],
            grade="guess" if self.doubt else "likely",
        )

    def _around(self, step: Step, data: str) -> str:
        call = step.call
        if call.callee in ("transform", "fit_transform"):
            return f"{step.tool.text}.transform({data}){step.dense}"
        options = {keyword: site.text for keyword, site in call.keywords.items() if site != step.data}
        others = [site.text for site in call.positional[1:]]
        if call.callee == "pad_sequences" and not call.argument("maxlen", 1):  # the longest text had set the length
            options["maxlen"] = str((input_shape(self.scene.model) or (None,))[0])
        keywords = [f"{keyword}={text}" if keyword else f"**{text}" for keyword, text in options.items()]
        return f"{call.func.text}({', '.join([data, *others, *keywords])})"


def missed_steps(scene: Scene, split: Split) -> Missed | None:
    code, site = scene.code, split.x_site
    training = training_inputs(scene, split)
    if site is None or training is None:
        return None
    (wanted, start), (done, own_start) = steps_to(code, training), steps_to(code, site)
    missed = wanted[: max(len(wanted) - len(done), 0)]
    if not missed or _tools(wanted[len(missed) :]) != _tools(done):
        return None
    if not all(is_at_hand(code, step.tool, site) for step in missed):
        return None
    made = _changes_before(code, done[-1].data if done else site, own_start)
    left = [change for kind, change in _changes_before(code, wanted[-1].data, start).items() if kind not in made]
    doubts = [
        *(refitted_since(code, step, site) for step in missed),
        *(f"does not repeat what {change.location} does to the training data" for change in left),
    ]
    return Missed(scene, split, missed, next(filter(None, doubts), ""))


def training_inputs(scene: Scene, split: Split) -> Site | None:
    """Where the model's training data is passed, if all its training has the same steps."""
    sites = [site for call in trainings(scene) if (site := call.site_of("x")) and site != split.x_site]
    ways = {tuple(_tools(steps_to(scene.code, site)[0])) for site in sites}
    return sites[-1] if len(ways) == 1 and len(split.inputs) == 1 else None


def fitted_again(code: Code, site: Site, training: Site) -> list[tuple[Step, Step]]:
    """The steps that are fitted on this data itself, each with the training data's step of the same kind."""
    own, trained = steps_to(code, site)[0], steps_to(code, training)[0]
    if [_kind_of(code, step) for step in own] != [_kind_of(code, step) for step in trained]:
        return []
    return [
        (step, twin)
        for step, twin in zip(own, trained, strict=True)
        if step.call.callee == "fit_transform" and (step.call, step.call.caller) != (twin.call, twin.call.caller)
    ]


def reuse(code: Code, step: Step, twin: Step) -> Change | None:
    """Transform with what the training data has fitted. A helper that serves both cannot be changed for one."""
    is_fitted_first = outermost(twin.call).statement < outermost(step.call).statement
    if step.call == twin.call or not is_fitted_first or not is_at_hand(code, twin.tool, step.call):
        return None
    return step.call.replace(f"{twin.tool.text}.transform({step.data.text})")


def _tools(steps: list[Step]) -> list[str]:
    return [step.tool.text for step in steps]


def _kind_of(code: Code, step: Step) -> str:
    return code.origin(step.tool).callee or step.tool.text


def is_at_hand(code: Code, tool: Site, use: Site) -> bool:
    """Whether its text means the same object at the use."""
    value = code.value(tool)
    if tool.callee or value is None:
        return False
    return tool.function in (None, use.function) or code.name_of(value) == tool.text


def refitted_since(code: Code, step: Step, use: Site) -> str:
    tool, made = step.tool, outermost(step.call)
    fits = [
        call
        for method in _FITTING
        for call in every_call(code, method)
        if call.receiver and call.receiver.text == tool.text and call.statement.status != "pending"
    ]
    binding = code.binding(tool.text)
    is_newer = any(made.statement < site.statement for site in [*fits, *filter(None, [binding])])
    in_a_loop = any(isinstance(call.statement.node, ast.For) and call.statement is not use.statement for call in fits)
    return f"`{tool.text}` is as it was last fitted, which may be for other data" if is_newer or in_a_loop else ""


def _changes_before(code: Code, data: Site, start: Site) -> dict[str, Site]:
    """Such as cleaning or a division, by their kind. `data` goes into the first step, and its trail ends at `start`."""
    calls = [part for site in (data, start) for part in all_upstream(code, site) if part.callee in _CHANGE_VALUES]
    helpers = [call for call in start.calls() if code.definition(call.func)]
    sums = [start] if isinstance(start.node, ast.BinOp) else []
    sums += [part for part in code.sources(start, start.text) if isinstance(part.node, ast.AugAssign)]
    return {site.callee or "arithmetic": site for site in [*calls, *helpers, *sums]}
