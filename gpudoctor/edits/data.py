"""Change the inputs or labels on their way into a model. A variable changes only if its own value is wrong."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from gpudoctor.core.diagnosis import Fix
from gpudoctor.core.objects import is_a
from gpudoctor.probes import backends
from gpudoctor.repair.code import Code
from gpudoctor.repair.imports import names_needed
from gpudoctor.scene.splits import Split, parts_of
from gpudoctor.source.changes import Change, Insert, Skip
from gpudoctor.source.cuts import removed
from gpudoctor.source.site import Site, site_of
from gpudoctor.source.statement import Statement


@dataclass(frozen=True)
class Transform:
    """Code with `{}` in place of the data: once for arrays, and once for the tensors of a pipeline."""

    array: str
    tensor: str
    takes_tables: bool = True  # whether `array` works on a DataFrame or Series
    changes_variable: bool = False  # whether the data is wrong in itself, and not only for this model


def transposition(code: Code, order: tuple[int, ...] | None = None) -> Transform:
    """Put the axes in this order, or else swap rows and columns."""
    transpose = code.spell("tensorflow.transpose")
    if order is None:
        return Transform("{}.T", f"{transpose}({{}})")
    return Transform(f"{{}}.transpose{order}", f"{transpose}({{}}, {order})")


def stack_samples(code: Code, lists: Iterable[Site]) -> Fix | None:
    """Make one array of each list of samples, which Keras takes for that many inputs."""
    changes = [site.wrap(f"{code.spell('numpy.stack')}(", ")") for site in lists]
    return code.fix("Stack the samples into one array", *changes, grade="exact")


def transform_at(code: Code, site: Site | None, transform: Transform) -> list[Change]:
    """Transform the array, table or tensor that an expression gives."""
    return _wrapped(code, site, code.value(site), transform)


def transform_labels(code: Code, split: Split, transform: Transform) -> list[Change]:
    if split.kind == "pipeline":
        return _mapped(split, 1, transform) if len(split.labels) == 1 else []
    return _wrapped(code, split.y_site, split.labels[0].value, transform) if len(split.labels) == 1 else []


def transform_inputs(code: Code, split: Split, transform: Transform, index: int = 0) -> list[Change]:
    if split.kind == "pipeline":
        return _mapped(split, 0, transform) if len(split.inputs) == 1 else []
    listed = len(split.inputs) > 1 or (split.inputs[0].name.endswith("[0]") and type(split.x) in (list, tuple))
    site = parts_of(code, split.x_site, index + 1)[index] if listed else split.x_site
    return _wrapped(code, site, split.inputs[index].value, transform)


def _wrapped(code: Code, site: Site | None, value: Any, transform: Transform) -> list[Change]:
    if site is None:
        return []
    written_value = code.value(site, value)
    before, _, after = _template_for(code, site, written_value, value, transform).partition("{}")
    is_table = is_a(written_value, "DataFrame", "Series") or is_a(value, "DataFrame")
    if type(written_value) in (list, tuple) or (is_table and not transform.takes_tables):
        return site.wrap(f"{before}{code.spell('numpy.asarray')}(", f"){after}")
    if transform.changes_variable and (changed := change_variable(code, site, before, after)):
        return changed
    needs_brackets = site.operand != site.text and not (before.endswith(("(", ", ")) and after.startswith((",", ")")))
    return site.wrap(before + "(" * needs_brackets, ")" * needs_brackets + after)


def _template_for(code: Code, site: Site, written_value: Any, value: Any, transform: Transform) -> str:
    if is_a(written_value, "Tensor") or (value is None and backends.active().runs_tensorflow_ops):
        return transform.tensor
    owner = backends.owner_of(written_value)
    if site.parent and site.parent.callee == "TensorDataset":
        owner = backends.named("torch")  # its arguments are tensors, also where they are not known
    return owner.around_numpy(transform.array, code.spell) if owner else transform.array


def _mapped(split: Split, part: int, transform: Transform) -> list[Change]:
    spec = split.x.element_spec
    names = ["x", "y", "weight"][: len(spec) if type(spec) is tuple else 1]
    results = [transform.tensor.replace("{}", name) if index == part else name for index, name in enumerate(names)]
    returned = f"({', '.join(results)})" if len(results) > 1 else results[0]
    return then(split.x_site, f".map(lambda {', '.join(names)}: {returned})")


def change_variable(code: Code, site: Site, before: str, after: str) -> list[Change]:
    """Give the variable itself the new value, so that later cells get it too. Empty if the site is no such variable."""
    if not site.name or site.function or hasattr(site.statement.node, "body"):  # in a loop, each pass would change it
        return []
    return [before_use(code, f"{site.name} = {before}{site.name}{after}", site, [site.name])]


def before_use(code: Code, lines: str, use: Site, variables: Collection[str]) -> Change:
    """Add lines that give variables new values, as early as nothing else sees that.

    People run a training cell again and again, and a conversion that stood there would be made each time.
    """
    needed = {*variables, *names_needed([lines])[0]}
    history = code.history
    writers = [statement for name in needed for statement in history.providers(name, use.statement)]
    readers = [
        statement
        for name in variables
        for statement in history.mentioning(name)
        if statement < use.statement and name in history.reach(statement).names
    ]
    last = max([*writers, *readers], default=None)
    if last is None or last.cell is use.statement.cell or last.cell.written_file or not _ran_once(code, last):
        return Insert(lines, before=use.statement)
    return Insert(lines, after=last)


def _ran_once(code: Code, statement: Statement) -> bool:
    return sum(cell.is_same_cell(statement.cell) for cell in code.history.cells) == 1


def taken_back(code: Code, statement: Statement) -> Change:
    """For a step that was made twice. A cell that only ran twice is right as it stands, and a copy of it is not."""
    return removed(site_of(statement)) if _ran_once(code, statement) else Skip(statement)


def then(site: Site | None, method_call: str) -> list[Change]:
    """Append `.method(…)` to an expression."""
    if site is None:
        return []
    return site.wrap("", method_call) if site.operand == site.text else site.wrap("(", f"){method_call}")
