"""Make a model anew, where it holds something that no edit can take back: a shape, a layer or NaN."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpudoctor.core.diagnosis import Fix
from gpudoctor.edits.outdated import made_again
from gpudoctor.repair.code import Code
from gpudoctor.repair.keras_state import layers_of
from gpudoctor.source.changes import Change

if TYPE_CHECKING:
    from gpudoctor.scene.scene import Scene


def rebuild_model(code: Code, model: object) -> list[Change]:
    """Run the statements that made it again, where they stand. Empty if no variable holds it."""
    return code.rebuild(_name_of(code, model))


def rebuild_if_made_earlier(scene: Scene) -> list[Change]:
    """Rebuild the scene's model, unless the failed statement makes it and so runs again anyway."""
    code = scene.code
    if code.unfinished and _name_of(code, scene.model) in code.unfinished[0].usage.binds:
        return []
    return rebuild_model(code, scene.model)


def rebuild_before_the_failure(scene: Scene) -> Fix | None:
    """Write the model's statements out anew before the failed one, for data that has changed since they ran."""
    code, history = scene.code, scene.code.history
    name = _name_of(code, scene.model)
    if name is None or scene.has_trained:
        return None
    makers = [statement for statement in history.providers(name, code.unfinished[0]) if statement.status == "done"]
    layers = layers_of(makers[0], history, scene.namespace) if makers else []
    return made_again(code, "Build the model again", [*makers, *layers])


def _name_of(code: Code, model: object) -> str | None:
    return None if model is None else code.name_of(model)
