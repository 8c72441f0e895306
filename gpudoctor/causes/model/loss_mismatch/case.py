"""One output of a model beside one set of its labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpudoctor.causes.cause import Finding
from gpudoctor.causes.model.shared.decodings import head_fix
from gpudoctor.causes.model.shared.shape_fixes import show_shapes
from gpudoctor.core.diagnosis import Fix
from gpudoctor.edits.data import Transform, transform_labels
from gpudoctor.parse.phrase import Shape
from gpudoctor.probes.data import Column
from gpudoctor.probes.labels import Labels
from gpudoctor.probes.layers import has_trained, strip
from gpudoctor.probes.shapes import fits
from gpudoctor.scene.heads import Head, LossKind
from gpudoctor.scene.splits import Split, later_splits
from gpudoctor.source.changes import Change
from gpudoctor.source.site import Site

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


@dataclass(frozen=True, eq=False)
class Case:
    """One output against one set of labels. Both shapes leave out the batch."""

    scene: Scene
    head: Head
    split: Split
    column: Column
    output: Shape
    shape: Shape
    values: Labels | None

    @property
    def units(self) -> int:
        return (self.output[-1] if self.output else None) or 1

    @property
    def width(self) -> int:
        """That of a row of labels."""
        return self.shape[-1] or self.units

    @property
    def site(self) -> Site | None:
        """Where the labels are passed, alone or in a pipeline."""
        return self.split.y_site or self.split.x_site

    @property
    def may_be_one_hot(self) -> bool:
        return self.values is None or self.values.one_hot

    @property
    def has_id_shape(self) -> bool:
        """Whether the labels have one number for each row of the output."""
        return fits(self.shape, self.output[:-1]) or (
            self.shape[-1:] == (1,) and fits(self.shape[:-1], self.output[:-1])
        )

    @property
    def is_settled(self) -> bool:
        """Whether the model suits its training data, so that it is these labels that must change."""
        call = self.scene.call
        return call is not None and (
            self.split.held_out
            or call.follows_training
            or (has_trained(call.model) and (call.method != "fit" or self._has_fitted))
        )

    @property
    def _has_fitted(self) -> bool:
        """Whether an earlier `fit` has finished with today's loss."""
        code = self.scene.code
        calls = [call for call in code.calls("fit", "compile") if call.statement.status == "done" and not call.function]
        own = [call.callee for call in calls if code.value(call.receiver) is self.head.model]
        return own[-1:] == ["fit"]

    def finding(
        self, headline: str, *fixes: Fix | None, set_in: Site | None = None, note: str = "", remedy: str = ""
    ) -> Finding:
        head, site = self.head, set_in or self.head.loss_site
        loss = f", and its loss is `{head.loss_name}`" if head.loss_name else ""
        evidence = f"The labels in `{self.column.name}` are {self.column.shape}. The model gives {head.shape}{loss}."
        return Finding(
            headline,
            [evidence, note],
            fixes if any(fixes) else [show_shapes(self.scene)],
            set_in=site.location if site else None,
            layers=strip(head.model, head.layer) if head.model is not None else (),
            remedies=[remedy] if remedy else (),
            probed=True,
        )

    def head_fix(self, title: str, units: int, kind: LossKind, squash: str | None = None) -> Fix | None:
        return head_fix(self.scene, self.head, title, units, kind, squash)

    def label_fix(self, title: str, changes: list[list[Change]]) -> Fix | None:
        return self.scene.code.fix(title, *changes) if changes else None

    def label_changes(self, transform: Transform) -> list[list[Change]]:
        """Transform these labels, and all others of the same form that the cell uses."""
        scene = self.scene
        others = [split for split, _ in self.head.labels] + later_splits(scene)
        alike = [split for split in others if split.labels and (split.labels[0].shape or ())[1:] == self.shape]
        changes = [transform_labels(scene.code, split, transform) for split in alike]
        return changes if changes and all(changes) else []

    def one_hot(self) -> list[list[Change]]:
        spell, flat = self.scene.code.spell, "[..., 0]" if len(self.shape) == len(self.output) else ""
        array = f"{spell('keras.utils.to_categorical')}({{}}, {self.units})"
        tensor = f'{spell("tensorflow.one_hot")}({spell("tensorflow.cast")}({{}}{flat}, "int32"), {self.units})'
        in_range = self.values is None or (self.values.are_ids and not self.values.outside(self.units))
        return self.label_changes(Transform(array, tensor)) if in_range else []
