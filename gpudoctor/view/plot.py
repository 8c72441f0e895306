"""Memory and utilisation over time, as inline SVG."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby

from gpudoctor.core import card_rows
from gpudoctor.core.machine import Machine
from gpudoctor.view.markup import as_of, escape, frame, item

_COLOURS = ("#3b8be0", "#e08a1a", "#2fa36b", "#b269d6", "#e0566b", "#1aa6b7", "#a08c3a", "#8a8f98")
_HEIGHT = 120
_TOP = 16  # room for the cells' numbers
_SHORTEST_SPAN = 30.0
_LABEL_GAP = 0.08


@dataclass(frozen=True)
class Sample:
    time: float
    shares: dict[str, float]  # by the line's name, from 0 to 1

    @classmethod
    def of(cls, machine: Machine, time: float) -> Sample:
        memory = {
            f"{gauge.name} memory" if gauge.name != "RAM" else "RAM": gauge.share for gauge in card_rows.gauges(machine)
        }
        busy = {f"GPU {gpu.index} busy": gpu.utilisation / 100 for gpu in machine.gpus if gpu.utilisation is not None}
        return cls(time, {name: share for name, share in {**memory, **busy}.items() if share is not None})


@dataclass(frozen=True)
class CellStart:
    time: float
    number: int


def plot_html(
    samples: Sequence[Sample], cells: Sequence[CellStart], machine: Machine, read_at: float, *, is_stopped: bool = False
) -> str:
    start = samples[0].time
    span = max(samples[-1].time - start, _SHORTEST_SPAN)
    pens = _pens(dict.fromkeys(name for each in samples for name in each.shares))
    lines = "".join(line for name, pen in pens.items() for line in _lines(samples, name, pen, span))
    # Text is placed in per cent and the lines are stretched, so that the plot fits any width at one font size.
    chart = (
        f'<div style="margin:4px 0 4px 36px"><svg height="{_TOP + _HEIGHT + 18}" role="img" '
        f'aria-label="Memory and utilisation over time">{_axes(span)}{"".join(_boundaries(cells, start, span))}'
        f'<svg y="{_TOP}" height="{_HEIGHT}" viewBox="0 0 1000 100" preserveAspectRatio="none">{lines}</svg>'
        "</svg></div>"
    )
    legend = " ".join(_legend(samples, name, pen) for name, pen in pens.items())
    status = f"{'stopped · ' * is_stopped}{as_of(read_at)}"
    heading = f'<div class="gd-head"><strong>Memory and load</strong> <small class="gd-badge">{status}</small></div>'
    readings = "".join([*map(item, card_rows.gauges(machine)), *map(item, machine.notes)])
    return frame(f"{heading}<div>{legend}</div>{chart}{readings}", "unknown", kind="gd-watch gd-compact")


def _pens(names: Iterable[str]) -> dict[str, str]:
    """The stroke of each line. A GPU has one colour: solid for its memory, and dashed for how busy it is."""
    devices = {name: name.removesuffix(" memory").removesuffix(" busy") for name in names}
    colours = dict(zip(dict.fromkeys(devices.values()), cycle(_COLOURS)))
    return {
        name: f'stroke="{colours[device]}" stroke-width="1.75"' + ' stroke-dasharray="4 3"' * name.endswith(" busy")
        for name, device in devices.items()
    }


def _lines(samples: Sequence[Sample], name: str, pen: str, span: float) -> Iterator[str]:
    """One line for each run of readings: a reading that failed leaves a gap."""
    for is_read, run in groupby(samples, key=lambda sample: name in sample.shares):
        if is_read:
            points = " ".join(
                f"{(each.time - samples[0].time) / span * 1000:.0f},{100 - each.shares[name] * 100:.1f}" for each in run
            )
            yield (
                f'<polyline points="{points}" fill="none" {pen} '
                'stroke-linejoin="round" vector-effect="non-scaling-stroke"/>'
            )


def _axes(span: float) -> str:
    levels = {share: _TOP + _HEIGHT * (1 - share) for share in (0, 0.5, 1)}
    grid = "".join(
        f'<line x2="100%" y1="{y}" y2="{y}" stroke="gray" opacity=".3"/>'
        f'<text x="-6" y="{y + 4}" text-anchor="end">{share:.0%}</text>'
        for share, y in levels.items()
    )
    length = f"{span:.0f} s" if span < 120 else f"{span / 60:.1f} min"
    return f'{grid}<text x="100%" y="{_TOP + _HEIGHT + 14}" text-anchor="end">{length}</text>'


def _boundaries(cells: Sequence[CellStart], start: float, span: float) -> Iterator[str]:
    """Newest first, so that of cells that start close together, the one that ran on gets the label."""
    labelled = float("inf")
    for cell in reversed(cells):
        x = min((cell.time - start) / span, 1)
        if x < 0:
            return
        yield f'<line x1="{x:.1%}" x2="{x:.1%}" y1="4" y2="{_TOP + _HEIGHT}" stroke="gray" stroke-dasharray="2 3"/>'
        if labelled - x >= _LABEL_GAP:
            labelled = x
            yield f'<text x="{x:.1%}" dx="3" y="11">[{cell.number}]</text>'


def _legend(samples: Sequence[Sample], name: str, pen: str) -> str:
    peak = max(sample.shares.get(name, 0) for sample in samples)
    return (
        '<span style="display:inline-block;margin-right:14px">'
        f'<svg class="gd-key" aria-hidden="true" width="18" height="8"><line x2="18" y1="4" y2="4" {pen}/></svg> '
        f'{escape(name)} <span class="gd-why">peak {peak:.0%}</span></span>'
    )
