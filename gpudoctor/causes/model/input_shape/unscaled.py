"""Data that is brought into shape must also get the scaling of the training data, whose lack raises nothing."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from gpudoctor.core.objects import attribute, is_a
from gpudoctor.core.wording import names, shorten
from gpudoctor.edits.data import Transform, transform_inputs
from gpudoctor.edits.preparation import is_at_hand, refitted_since
from gpudoctor.probes.data import Values, inputs_and_labels, values_of
from gpudoctor.scene.keras_call import KerasCall
from gpudoctor.scene.preparation import Step, all_upstream, trainings
from gpudoctor.scene.scalings import Scaling, scalings_of, width_of
from gpudoctor.scene.splits import Split, parts_of
from gpudoctor.source.changes import Change, Replace
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene

_SAME_KIND = {"*": "/", "+": "-", "log1p": "log"}


@dataclass(frozen=True, eq=False)
class Unscaled:
    """One input of a split, and the steps of the training data that it lacks."""

    scene: Scene
    split: Split
    index: int
    site: Site
    steps: list[Scaling]
    is_sure: bool  # that making them on the data as it is passed prepares it like the training data

    @property
    def named(self) -> str:
        texts = (shorten(step.site.text, 60) for step in self.steps if not self._is_within_another(step))
        return names(dict.fromkeys(texts))

    def added_to(self, changes: list[Change]) -> list[Change] | None:
        """The changes that mend the shape, with these steps before or after them. None if they cannot be written."""
        if not self.is_sure or not all(map(self._can_repeat, self.steps)):
            return None
        template = "{}"
        for step in self.steps:
            template = step.template.replace("{}", template)
        if self.split.kind == "pipeline":
            return self._mapped(changes, template)
        by_column = [step for step in self.steps if step.is_by_column]
        if not any(step.is_rearranged_later for step in by_column):
            return _joined(changes, self._around(template), is_outer=True)
        shape = self.split.inputs[self.index].shape or ()
        takes_it_as_it_is = all((width_of(self.scene.code, step),) == shape[1:] for step in by_column)
        return _joined(changes, self._around(template), is_outer=False) if takes_it_as_it_is else None

    def _is_within_another(self, step: Scaling) -> bool:
        return any(other.site in step.site.ancestors() for other in self.steps)

    def _can_repeat(self, step: Scaling) -> bool:
        if not step.template or self.split.kind == "batches":
            return False
        if step.kind != "fitted" or step.operand is None:
            return True
        code, fitted = self.scene.code, Step(step.site, step.operand, step.site)
        return is_at_hand(code, step.operand, self.site) and not refitted_since(code, fitted, self.site)

    def _around(self, template: str) -> list[Change]:
        site, first = self.site, self.steps[0]
        before, _, after = template.partition("{}")
        if site.attr == "values" and attribute(self.scene.code.value(first.operand), "feature_names_in_") is not None:
            return site.replace_around(site.holder, before, after)  # it was fitted on a table
        if site.operand != site.text:
            return site.wrap(f"{before}(", f"){after}")
        return site.wrap(before, after)

    def _mapped(self, changes: list[Change], template: str) -> list[Change] | None:
        if not all(step.is_arithmetic and not step.is_by_column for step in self.steps):
            return None
        code = self.scene.code
        on_tensors = template.replace("{}", f'{code.spell("tensorflow.cast")}({{}}, "float32")')
        mapping = transform_inputs(code, self.split, Transform(template, on_tensors))
        return _joined(changes, mapping, is_outer=True) if mapping else None


def unscaled(scene: Scene, split: Split, index: int) -> Unscaled | None:
    code = scene.code
    calls = [call for call in trainings(scene) if call.site_of("x") not in (None, split.x_site)]
    site = _input_at(scene, split, split.x_site, index)
    training = _input_at(scene, split, calls[-1].site_of("x"), index) if calls else None
    if site is None or training is None:
        return None
    wanted = [step for step in scalings_of(code, training) if not _is_for_the_labels(scene, calls[-1], step)]
    done, upstream = scalings_of(code, site), all_upstream(code, site)
    lacking = _lacking(wanted, done, upstream)
    if not lacking:
        return None
    looks_prepared = _looks_prepared(scene, split, index, training)
    if looks_prepared and all(map(_is_a_factor, lacking)):
        return None
    follows_on = _templates([*done, *lacking]) == _templates(wanted)
    is_raw = looks_prepared is False or _is_raw(scene, lacking, upstream, training, looks_prepared)
    is_sure = follows_on and is_raw and not _needs_more(scene, split, site, calls[-1], lacking)
    return Unscaled(scene, split, index, site, lacking, is_sure)


def _lacking(wanted: list[Scaling], done: list[Scaling], upstream: list[Site]) -> list[Scaling]:
    kinds = {_kind_of(step) for step in done}
    return [step for step in wanted if _kind_of(step) not in kinds and step.site not in upstream]


def _templates(steps: list[Scaling]) -> list[str]:
    return [step.template for step in steps]


def _is_raw(
    scene: Scene, lacking: list[Scaling], upstream: list[Site], training: Site, looks_prepared: bool | None
) -> bool:
    """Whether the source shows that the steps are yet to be made, where the values do not."""
    if any(_is_mentioned(step, upstream) for step in lacking):
        return False
    if looks_prepared is None:
        return True
    return not any(map(_is_a_factor, lacking)) and _have_one_source(scene, upstream, training)


def _is_a_factor(step: Scaling) -> bool:
    return step.kind in ("/", "*") and not step.is_by_column


def _input_at(scene: Scene, split: Split, site: Site | None, index: int) -> Site | None:
    return parts_of(scene.code, site, index + 1)[index] if len(split.inputs) > 1 else site


def _kind_of(step: Scaling) -> tuple[str, bool]:
    return _SAME_KIND.get(step.kind, step.kind), step.is_by_column


def _is_mentioned(step: Scaling, upstream: list[Site]) -> bool:
    """Whether the step may be made somewhere off the trail."""
    if step.operand:
        return any(part.text == step.operand.text for part in upstream)
    return any(part.callee == step.kind for part in upstream)


def _is_for_the_labels(scene: Scene, training: KerasCall, step: Scaling) -> bool:
    """As in `df["price"] = np.log(df["price"])`, where the inputs are other columns of that table."""
    labels = training.site_of("y")
    if step.template or labels is None:
        return False
    columns = {_column_of(part) for part in step.site.walk()} - {None}
    picked = (part for part in scene.code.upstream(labels) if part.statement is not step.site.statement)
    return bool(columns) and columns <= {_column_of(part) for part in picked}


def _column_of(site: Site) -> Any:
    return getattr(site.node.slice, "value", None) if isinstance(site.node, ast.Subscript) else site.attr or None


def _needs_more(scene: Scene, split: Split, site: Site, training: KerasCall, steps: list[Scaling]) -> bool:
    """Whether the labels went through the steps too, or a loop may feed the model's scaled results back."""
    labels = training.site_of("y")
    shared = all_upstream(scene.code, labels) if labels and labels.text != training.text_of("x") else []
    is_a_series = any(step.site in shared and step.is_rearranged_later for step in steps)
    in_a_loop = any(isinstance(around.node, ast.For | ast.While) for around in site.ancestors())
    return is_a_series and (in_a_loop or bool(split.labels))


def _have_one_source(scene: Scene, upstream: list[Site], training: Site) -> bool:
    """Whether both come from one array or table, or are read in the same way."""
    code = scene.code
    trained = all_upstream(code, training)
    readers = {part.callee for part in upstream if part.callee.startswith("read_")}
    tables = {part.name for part in upstream if part.name and is_a(code.value(part), "ndarray", "DataFrame")}
    return any(part.callee in readers or part.name in tables for part in trained)


def _looks_prepared(scene: Scene, split: Split, index: int, training: Site) -> bool | None:
    """Whether its values are about where those of the training data are. None if either cannot be read."""
    trained_on = inputs_and_labels(scene.code.value(training), None, "", "")[0]
    own = values_of(split.inputs[index], scene.budget)
    trained = values_of(trained_on[0], scene.budget) if trained_on else None
    if own and trained:
        return _is_near(own, trained)
    return True if own and own.lowest >= -1 and own.highest <= 1 else None


def _is_near(own: Values, trained: Values) -> bool:
    margin = (trained.highest - trained.lowest) / 2
    return trained.lowest - margin <= own.lowest and own.highest <= trained.highest + margin


def _joined(changes: list[Change], wrapping: list[Change], is_outer: bool) -> list[Change]:
    """Two insertions at one place become one, since their order matters and equal ones would count once."""
    joined = list(changes)
    for change in wrapping:
        assert isinstance(change, Replace)
        place = (change.statement, change.start, change.end)
        same = [old for old in joined if isinstance(old, Replace) and (old.statement, old.start, old.end) == place]
        opens = len(wrapping) > 1 and change is wrapping[0]
        texts = [old.text for old in same]
        text = "".join([change.text, *texts] if opens == is_outer else [*texts, change.text])
        joined = [*(old for old in joined if old not in same), replace(change, text=text)]
    return joined
