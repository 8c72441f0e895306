"""A cell that runs a generator outside TensorFlow, where its errors have their own traceback."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpudoctor.core.diagnosis import Fix
    from gpudoctor.repair.code import Code
    from gpudoctor.scene.callbacks import Callback
    from gpudoctor.scene.scene import Scene


def run_by_hand(scene: Scene, callback: Callback) -> Fix | None:
    code = scene.code
    elements = _elements(code, callback)
    if not elements:
        return None
    summary = f"(type(part).__name__, {code.spell('numpy.shape')}(part))"
    describe = f"{code.spell('tensorflow.nest.map_structure')}(lambda part: {summary}, element)"
    cell = (
        f"for number, element in zip(range(10_000), {elements}):\n    if number < 3:\n        print(number, {describe})"
    )
    return code.investigate(f"Run `{callback.name}` outside TensorFlow", cell, ["reads up to 10000 elements"])


def _elements(code: Code, callback: Callback) -> str:
    """An expression that starts its elements anew. Empty if a new cell cannot reach it."""
    wrapper, passed = callback.wrapper, callback.passed
    if wrapper and callback.is_generator and not wrapper.function and not wrapper.argument("args", 3):
        generator = wrapper.argument("generator", 0)
        return f"{generator.operand}()" if generator else ""
    if passed is None or passed.function:
        return ""
    if callback.name.endswith("__getitem__"):
        return f"({passed.operand}[index] for index in range(len({passed.text})))"
    return code.origin(passed).text
