"""The pieces that every HTML output is made of. All text passes through `escape` or `sentence`.

An untrusted notebook loses the style sheet, the classes and the handlers. So the tags are meaningful by themselves,
and the few styles that matter there are inline, in colours that suit both themes.
"""

from __future__ import annotations

import html
import json
import re
import time
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import cycle
from pathlib import Path

from gpudoctor.core import card_rows
from gpudoctor.core.diagnosis import Breakdown, Candidate, LayerStep, Location, Part
from gpudoctor.core.printable import one_line, printable

SECTION = 'class="gd-fix" style="padding:6px 0;border-top:1px solid rgba(128,128,128,0.3)"'
# Not every front end runs a script in an output, but an open <details> has its handler called as soon as it appears.
_HOOK = '<details open style="display:none" ontoggle="{}"></details>'
_TONES = {"broken": "#e5484d", "warning": "#d98a00", "ok": "#2f9e4f", "unknown": "#8a8f98"}
_TONE_RULES = "".join(f".gd-{tone}{{--gd-tone:{colour}}}" for tone, colour in _TONES.items())
_PART_COLOURS = ("#4a90d9", "#d98a00", "#2f9e4f", "#a56eff", "#12a4af", "#d9699f", "#a08060", "#8a8f98")
_NEARLY_FULL = 0.9
_LONG_NAME = 60


def escape(text: str) -> str:
    return html.escape(printable(text))


def sentence(text: str) -> str:
    """Backticks become <code>."""
    parts = re.split(r"`([^`]+)`", one_line(text))
    return "".join(_code(part) if odd % 2 else _prose(part) for odd, part in enumerate(parts))


def frame(body: str, tone: str, *, kind: str = "gd-card", element_id: str = "") -> str:
    """A whole output: the body with its style sheet, and the handlers for its buttons if it has any."""
    attributes = f' id="{element_id}"' if element_id else ""
    if "<button" in body:
        attributes += handlers("cells.js", "buttons.js")
    return f"{style_sheet()}{box(body, tone, kind, attributes)}"


def box(body: str, tone: str, kind: str, attributes: str = "") -> str:
    style = f"border-left:3px solid {_TONES[tone]};padding:8px 14px"
    return f'<div class="gd {kind} gd-{tone}" style="{style}"{attributes}>{body}</div>'


def style_sheet() -> str:
    return f"<style>{_asset('card.css')}{_TONE_RULES}</style>"


def handlers(*scripts: str) -> str:
    """The attributes that make the buttons inside an element run these files."""
    # The classic Notebook takes Enter and Space for its own shortcuts.
    keys = "if(!event.shiftKey&&!event.ctrlKey&&['Enter',' '].includes(event.key))event.stopPropagation()"
    return f' onclick="{html.escape("".join(map(_asset, scripts)))}" onkeydown="{html.escape(keys)}"'


def on_arrival(*scripts: str, **constants: object) -> str:
    """An invisible element that runs these files when the front end renders it."""
    declarations = "".join(f"const {name} = {json.dumps(value)};" for name, value in constants.items())
    return _HOOK.format(html.escape(declarations + "".join(map(_asset, scripts))))


def as_of(moment: float) -> str:
    """With the date and the zone: it may be read days later, and far from the kernel."""
    return escape(time.strftime("as of %Y-%m-%d %H:%M:%S %Z", time.localtime(moment)))


def buttons(actions: Mapping[str, str], may_be_colab: bool = False, **payload: object) -> str:
    """Hidden until the style sheet shows them, which it does only on a page where they work."""
    tags = "".join(
        f'<button type="button" data-action="{action}">{label}</button>' for action, label in actions.items()
    )
    hook = _HOOK.format("window.gpudoctor?.(this.parentElement)") if "state" in payload else ""
    if may_be_colab:
        hook += _HOOK.format(
            "if(window.google?.colab?.notebook?.addCell)this.parentElement.classList.add('gd-on-colab')"
        )
    return (
        f'<div class="gd-buttons" style="display:none" data-payload="{html.escape(json.dumps(payload))}">'
        f'{tags}<span role="status"></span>{hook}</div>'
    )


def rows(labelled: card_rows.Rows) -> str:
    entries = "".join(
        f"<dt>{sentence(label)}</dt><dd>{''.join(map(item, items))}</dd>" for label, items in labelled.items()
    )
    return f"<dl>{entries}</dl>" if entries else ""


def item(value: card_rows.Item) -> str:
    if isinstance(value, str):
        return f"<div>{sentence(value)}</div>"
    if isinstance(value, Location):
        source = f"&ensp;{_code(one_line(value.source.strip()))}" if value.source.strip() else ""
        is_in_a_cell = value.cell is not None and bool(source)
        show = (
            buttons({"show": "Show"}, number=value.cell, line=value.line, source=value.source) if is_in_a_cell else ""
        )
        return f'<div class="gd-place"><span>{_prose(one_line(str(value)))}{source}</span>{show}</div>'
    if isinstance(value, Candidate):
        summary, check = card_rows.candidate_lines(value)
        return f'<div class="gd-option">{sentence(summary)}{aside(check)}</div>'
    if isinstance(value, Breakdown):
        return _breakdown(value)
    return _gauge(value) if isinstance(value, card_rows.Gauge) else _strip(value)


def aside(text: str) -> str:
    return f'<div class="gd-why">{sentence(text)}</div>' if text else ""


def mark(symbol: str, title: str = "") -> str:
    tooltip = f' title="{title}"' if title else ""
    return f'<span class="gd-mark"{tooltip}>{symbol}&#xfe0e;</span>'  # U+FE0E: not as an emoji


def folded(title: str, text: str) -> str:
    if not text.strip():
        return ""
    return f'<details class="gd-raw"><summary>{title}</summary><pre tabindex="0">{escape(text)}</pre></details>'


def _prose(text: str) -> str:
    # MathJax would typeset what stands between two dollar signs, but it does not look across tags.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", escape(text))


def _code(text: str) -> str:
    # A long node name or path breaks at its slashes.
    return f"<code>{escape(text).replace('/', '/<wbr>') if len(text) > _LONG_NAME else escape(text)}</code>"


def _gauge(gauge: card_rows.Gauge) -> str:
    parts = " · ".join(f'<span class="gd-part">{sentence(part)}</span>' for part in gauge.summary.split(" · "))
    notes = "".join(map(aside, gauge.notes))
    return f'<div class="gd-gauge"><b>{escape(gauge.name)}</b> {_bar(gauge.share)} {parts}{notes}</div>'


def _bar(share: float | None) -> str:
    if share is None:
        return ""
    colour = _TONES["warning"] if share >= _NEARLY_FULL else "#4a90d9"
    return (
        '<span class="gd-bar" style="display:inline-block;width:90px;background-color:rgba(128,128,128,0.25)">'
        f'<span style="display:block;height:8px;width:{share:.0%};background-color:{colour}"></span></span>'
    )


def _breakdown(breakdown: Breakdown) -> str:
    limit, total = breakdown.limit, sum(part.amount for part, _ in breakdown.shares)
    scale = max(total, limit.amount if limit else 0)
    stripes, legend = "", ""
    for (part, _), colour in zip(breakdown.shares, cycle(_PART_COLOURS)):
        width = _per_cent(part.amount / scale)
        stripes += f'<span style="display:inline-block;height:14px;width:{width};background-color:{colour}"></span>'
        legend += _key(f'<span style="color:{colour}">■</span>', part)
    bar = f'<div class="gd-bar gd-stripes" style="line-height:0;margin:4px 0">{stripes}</div>'
    if limit:
        bar += f'<div class="gd-limit" style="width:{_per_cent(limit.amount / scale)}"></div>'
        legend += _key('<span class="gd-limit-key"></span>', limit)
    return f'<div class="gd-breakdown">{bar}<div class="gd-legend">{legend}</div></div>'


def _key(symbol: str, part: Part) -> str:
    return f'<span class="gd-part">{symbol} {sentence(part.name)} <b>{escape(part.reading)}</b></span> '


def _per_cent(share: float) -> str:
    return f"{int(share * 1000) / 10}%"  # rounded down, or the last stripe could wrap


def _strip(steps: Iterable[LayerStep]) -> str:
    fault = f"{mark(card_rows.LINK_MARKS['broken'])} "
    boxes = (
        f'<span class="gd-layer{" gd-fault" * step.at_fault}">{fault * step.at_fault}'
        f"<code>{escape(one_line(step.name))}</code> <small>{sentence(step.detail)}</small></span>"
        for step in steps
    )
    return f'<div class="gd-strip">{" → ".join(boxes)}</div>'


@cache
def _asset(name: str) -> str:
    """A file beside this one, without its comments and indentation: every saved output carries a copy."""
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return " ".join(re.sub(r"(?s)/\*.*?\*/", "", source).split())
